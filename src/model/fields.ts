import { type Fields, isObject } from './json.js';

// Helpers for JSON objects that have not been checked.

/** Without empty strings, lists and objects, at any depth. */
export function withoutEmptyValues(value: unknown): unknown {
  if (value === '' || value === null) return undefined;
  if (Array.isArray(value)) {
    const items = value.map(withoutEmptyValues).filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutEmptyValues(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function omit(value: unknown, ...keys: string[]): Fields {
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([key]) => !keys.includes(key)));
}

export function pick(value: unknown, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([key]) => keys.includes(key)));
}

export function mapItems(list: unknown, map: (item: unknown) => unknown): unknown[] | undefined {
  return Array.isArray(list) ? list.map(map) : undefined;
}

export function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}

/** The objects in a list. Anything else has none. */
export function objectsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** What is left of a name for a reader that ignores case and punctuation. Go's JSON also takes `ſ` for `s`. */
export function foldKey(key: string): string {
  return key
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z\d]/g, '');
}

export function camelCase(key: string): string {
  return key.replace(/(?<=[a-z\d])_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}
