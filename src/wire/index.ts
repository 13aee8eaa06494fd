export * from '../model/index.js';
export { canonicalJson } from '../model/json/canonical.js';
export { parseJson } from '../model/json/parse.js';
export { requireExactNumbers } from '../model/json/rounding.js';
export { stringifyJson } from '../model/json/stringify.js';
export type { Fields } from '../model/json.js';
export { type CardReading, readCard } from './card/read.js';
export type { Shape, Shapes } from './codec.js';
export {
  type CardLayout,
  type ConvertOptions,
  convert,
  type DialectName,
  decode,
  encode,
  writeCard,
  writeError,
} from './convert.js';
export { type ErrorContext, readError } from './errors.js';
export { parseWebhook } from './webhook.js';
