import { type Fields, isObject } from '../../model/json.js';

// No two SDKs sign the same bytes of a card. These build the forms that they do sign.

/** Without empty strings, lists and objects, at any depth. */
export function pruned(value: unknown): unknown {
  if (value === '' || value === null) return undefined;
  if (Array.isArray(value)) {
    const items = value.map(pruned).filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, pruned(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function without(value: unknown, ...keys: string[]): Fields {
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([key]) => !keys.includes(key)));
}

export function only(value: unknown, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([key]) => keys.includes(key)));
}

export function mapItems(list: unknown, map: (item: unknown) => unknown): unknown[] | undefined {
  return Array.isArray(list) ? list.map(map) : undefined;
}
