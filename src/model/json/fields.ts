import { type Fields, isObject, type JsonObject } from '../json.js';
import { RawJson } from './raw.js';

// Looking into a user's object and changing it, whether it is plain or raw. The rest of a raw one stays as written.

export function isUserObject(value: unknown): value is JsonObject {
  return value instanceof RawJson ? value.type === 'object' : isObject(value);
}

/** A field's plain value. */
export function fieldOf(holder: object | undefined, key: string): unknown {
  if (holder instanceof RawJson) return holder.field(key);
  const found = (holder as Fields)?.[key];
  return found instanceof RawJson ? found.boundedValue() : found;
}

/** The value of an object that has this field and no other. */
export function onlyFieldOf(holder: unknown, key: string): unknown {
  if (!isUserObject(holder)) return undefined;
  if (holder instanceof RawJson) return holder.onlyField(key);
  return Object.keys(holder).length === 1 ? holder[key] : undefined;
}

/** Nothing if no field is left. */
export function withoutFields(holder: object | undefined, keys: string[]): JsonObject | undefined {
  if (holder instanceof RawJson) return holder.without(keys);
  const kept = Object.entries(holder ?? {}).filter(([key]) => !keys.includes(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** As `{ ...earlier, ...added }`. */
export function mergeFields(earlier: object | undefined, added: object | undefined): JsonObject | undefined {
  if (!earlier || !added) return (earlier ?? added) as JsonObject | undefined;
  const raw = earlier instanceof RawJson ? earlier : added;
  return raw instanceof RawJson ? raw.merge(earlier, added) : ({ ...earlier, ...added } as JsonObject);
}
