import { RawJson } from './json/raw.js';

/** Any JSON value. An integer that a `number` cannot hold exactly is a `bigint`. */
export type JsonValue = null | boolean | number | bigint | string | JsonValue[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  [key: string]: JsonValue;
}

/**
 * `T` as a program may write it: its `data` and `metadata` take any object, since TypeScript does not count a value
 * whose type is an interface as a `JsonObject`. A file's `raw` takes the bytes themselves, as well as base64.
 */
export type Loose<T> = T extends (infer Item)[]
  ? Loose<Item>[]
  : T extends object
    ? {
        [K in keyof T]: K extends 'data' | 'metadata'
          ? T[K] | object
          : K extends 'raw'
            ? T[K] | Uint8Array
            : Loose<T[K]>;
      }
    : T;

/** A parsed JSON object whose fields have not been validated. */
export type Fields = Record<string, unknown>;

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A deep, plain copy that shares only strings. Like `JSON.stringify`, it obeys `toJSON` and drops what is `undefined`. */
export function copyJson<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  if (value instanceof RawJson) return value.value() as T;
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
