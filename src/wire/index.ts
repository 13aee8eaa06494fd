export * from '../model/index.js';
export { canonicalJson } from './canonical.js';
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
export { readError } from './errors.js';
export { parseJson, stringifyJson } from './json.js';
export { requireExactNumbers } from './rounding.js';
export { parseWebhook } from './webhook.js';
