import { createHash } from 'node:crypto';
import { canonicalJson } from 'a2a-interop/wire';

/** Its message is for the caller. */
export class Refusal extends Error {}

/** Deeper data does not fit in protobuf once a bundle is around it. */
const MAX_DEPTH = 24;

export const hashOf = (value: unknown) => createHash('sha256').update(canonicalJson(value)).digest('hex');

/** `value` as I-JSON, which every wire carries alike. What would not stay as it was sent is refused. */
export function exact(value: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new Refusal(`Data may be nested ${MAX_DEPTH} deep`);
  if (typeof value === 'bigint' || typeof value === 'number') return exactNumber(value);
  if (typeof value === 'string' && /\p{Surrogate}/u.test(value))
    throw new Refusal('A text has half of a surrogate pair');
  if (typeof value !== 'object' || value === null) return value;
  const inner = (item: unknown) => exact(item, depth + 1);
  return Array.isArray(value)
    ? value.map(inner)
    : Object.fromEntries(Object.entries(value).map((pair) => pair.map(inner)));
}

/** Past 2^53, only 15 digits are sure to survive a double, and a sender's protobuf has rounded the rest unseen. */
function exactNumber(value: bigint | number): number {
  const number = Number(value);
  const digits = String(value)
    .replace(/e.*|[-.]/g, '')
    .replace(/0+$/, '');
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER || (Number.isFinite(number) && digits.length <= 15)) return number;
  throw new Refusal(`The number ${value} has more digits than can be kept. Send it as text`);
}
