/** Any JSON value. An integer that a `number` cannot hold exactly is a `bigint`. */
export type JsonValue = null | boolean | number | bigint | string | JsonValue[] | JsonObject;

export interface JsonObject {
  [key: string]: JsonValue;
}

/** An object from the wire, not yet checked. */
export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A deep copy that shares only strings. Like `JSON.stringify`, it obeys `toJSON` and drops what is `undefined`. */
export function copyJson<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  if ('toJSON' in value && typeof value.toJSON === 'function') return copyJson(value.toJSON());
  // Spreading keeps a key named `__proto__` as a key, which assigning to a new object would not.
  const copy: Fields = { ...(value as Fields) };
  for (const key in copy) {
    const item = copy[key];
    if (item === undefined) delete copy[key];
    else if (typeof item === 'object') copy[key] = copyJson(item);
  }
  return copy as T;
}

export function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}
