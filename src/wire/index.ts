export * from '../model/index.js';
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
export { canonicalJson } from './json/canonical.js';
export { parseJson } from './json/parse.js';
export { requireExactNumbers } from './json/rounding.js';
export { stringifyJson } from './json/stringify.js';
export { parseWebhook } from './webhook.js';
