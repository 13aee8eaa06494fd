import { fieldOf, isUserObject, mergeFields, withoutFields } from '../../model/json/fields.js';
import { type Fields, isObject, type JsonObject } from '../../model/json.js';
import { CARRY_KEY, type Translation } from '../codec.js';

// Two ways to keep what has no field on the other side: in metadata, to cross versions and come back,
// or under a symbol, for a peer of this same version.

/** `metadata` with `fields` added under the carry key. */
export function carry(metadata: JsonObject | undefined, fields: Fields): JsonObject | undefined {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.length === 0 ? metadata : mergeFields(metadata, { [CARRY_KEY]: Object.fromEntries(given) });
}

/** Removes what was carried in the holder's metadata, and returns it. */
export function takeCarried(holder: { metadata?: JsonObject }): Fields | undefined {
  const carried = fieldOf(holder.metadata, CARRY_KEY);
  if (!isObject(carried)) return undefined;
  removeMetadata(holder, CARRY_KEY);
  return carried;
}

export function removeMetadata(holder: { metadata?: JsonObject }, key: string): void {
  const rest = withoutFields(holder.metadata, [key]);
  if (rest) holder.metadata = rest;
  else delete holder.metadata;
}

const KEPT = Symbol('fields for a 0.3 peer');
type Keeper = object & { [KEPT]?: Fields };

export function keep(holder: Keeper, key: string, value: unknown): void {
  // With no prototype, a key named `__proto__` is a key like any other.
  const fields: Fields = holder[KEPT] ?? Object.create(null);
  fields[key] = value;
  holder[KEPT] = fields;
}

export function keptBy(holder: object): Fields | undefined {
  return (holder as Keeper)[KEPT];
}

/** Moves what `inner` kept to its holder, for a nested object that the model flattens. */
export function keepNested(holder: object, key: string, inner: Keeper): void {
  if (inner[KEPT]) keep(holder, key, inner[KEPT]);
  delete inner[KEPT];
}

/** `json` with the fields that were kept for `source` put back. */
export function withKept(json: Fields, source: object, translation: Translation): Fields {
  const kept = keptBy(source);
  if (kept === undefined) return json;
  if (translation.rejectsUnknown) {
    translation.onLoss?.('unknown-field');
    return json;
  }
  const merged = Object.entries(kept).map(([key, value]) => {
    const written = Object.hasOwn(json, key) ? json[key] : undefined;
    return [key, isObject(written) && isUserObject(value) ? mergeFields(written, value) : value];
  });
  return { ...json, ...Object.fromEntries(merged) };
}
