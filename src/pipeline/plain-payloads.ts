import type { Call, Interceptor } from '../model/call.js';
import { RawJson } from '../model/json/raw.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { Fields } from '../model/json.js';

/**
 * Users' interceptors, between two that hide raw JSON from them. A payload is parsed when it is first looked at, and
 * goes on as it was written unless it has been changed.
 */
export function withPlainPayloads(interceptors: readonly Interceptor[]): Interceptor[] {
  return interceptors.length === 0
    ? []
    : [convertPayloads(expose, conceal), ...interceptors, convertPayloads(conceal, expose)];
}

type Convert = (value: unknown) => unknown;

function convertPayloads(inward: Convert, outward: Convert): Interceptor {
  return (call, next) => {
    const converted: Fields = { ...call, request: inward(call.request) };
    for (const name of ['onEvent', 'onResult']) {
      const listener = converted[name] as Convert | undefined;
      if (listener) converted[name] = (event: unknown) => listener(outward(event));
    }
    return next(converted as unknown as Call).then(outward);
  };
}

/** What each getter, and each object that one has given, stands for. */
const origins = new WeakMap<object, RawJson>();
/** The getters that have been used, with their values. */
const looked = new WeakMap<object, unknown>();

function expose(value: unknown): unknown {
  if (value instanceof RawJson) return parsed(value);
  return mapStructure(value, expose, (holder, key, item) => {
    if (!(item instanceof RawJson)) return false;
    const get = (): unknown => {
      if (!looked.has(get)) looked.set(get, parsed(item));
      return looked.get(get);
    };
    const set = (given: unknown) => void Object.defineProperty(holder, key, { value: given, writable: true });
    origins.set(get, item);
    return Boolean(Object.defineProperty(holder, key, { get, set, enumerable: true, configurable: true }));
  });
}

function parsed(raw: RawJson): unknown {
  const value = raw.value();
  if (typeof value === 'object' && value !== null) origins.set(value, raw);
  return value;
}

function conceal(value: unknown): unknown {
  const raw = typeof value === 'object' && value !== null ? origins.get(value) : undefined;
  if (raw) return stringifyJson(value) === stringifyJson(raw.value()) ? raw : value;
  return mapStructure(value, conceal);
}

/** A copy of the protocol's objects, which stops at users' own. `define` may take over a field. */
function mapStructure(
  value: unknown,
  convert: Convert,
  define?: (holder: Fields, key: string, item: unknown) => boolean,
): unknown {
  if (Array.isArray(value)) return value.map(convert);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const copy: Fields = {};
  for (const key of Reflect.ownKeys(value) as string[]) {
    const { get, enumerable } = Object.getOwnPropertyDescriptor(value, key) as PropertyDescriptor;
    if (!enumerable) continue;
    const isUntouched = get !== undefined && typeof looked.get(get) !== 'object';
    const item = (isUntouched && origins.get(get)) || (value as Fields)[key];
    if (define?.(copy, key, item)) continue;
    const isUsers = (key === 'data' || key === 'metadata') && !origins.has(item as object);
    const converted = typeof key === 'symbol' || isUsers ? item : convert(item);
    Object.defineProperty(copy, key, { value: converted, enumerable: true, writable: true, configurable: true });
  }
  return copy;
}
