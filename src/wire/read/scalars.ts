import { unfold } from '../../model/json/parse.js';
import { RawJson } from '../../model/json/raw.js';
import { LONG_STRING } from '../../model/json/reader.js';
import { isObject, type JsonObject, type JsonValue } from '../../model/json.js';
import { isBase64 } from '../base64.js';
import type { Reader } from '../codec.js';
import { expected, FieldError, list } from './object.js';

export function text(json: unknown): string {
  if (typeof json !== 'string') throw expected('a string', json);
  return json;
}

/** Protobuf cannot tell an empty string from an absent one. */
export function nonEmpty(json: unknown): string | undefined {
  return text(json) || undefined;
}

export const texts = list(text);

/** A query string can only give text, so `'true'` counts. */
export function trueOrFalse(json: unknown): boolean {
  if (json === 'true' || json === 'false') return json === 'true';
  if (typeof json !== 'boolean') throw expected('true or false', json);
  return json;
}

const MAX_INT32 = 2 ** 31 - 1;

/** ProtoJSON allows an integer to be quoted. */
export function count(json: unknown): number {
  const value = typeof json === 'string' && /^-?\d+$/.test(json) ? Number(json) : json;
  if (typeof value !== 'number') throw expected('a whole number', json);
  if (!Number.isInteger(value) || value < 0 || value > MAX_INT32) {
    throw new FieldError(`must be a whole number from 0 to ${MAX_INT32}`);
  }
  return value;
}

/** A reader that hands on the raw JSON that `isRight`, and reads all else with `reader`. */
function keepingRaw<T>(isRight: (raw: RawJson) => boolean, reader: (json: unknown) => T): Reader<T> {
  const read = (json: unknown) => (json instanceof RawJson && isRight(json) ? (json as T) : reader(unfold(json)));
  return Object.assign(read, { takesRaw: true as const });
}

/** Users' own JSON is handed on as it is, never walked. */
export const userObject = keepingRaw(
  ({ type }) => type === 'object',
  (json) => {
    if (!isObject(json)) throw expected('an object', json);
    return json as JsonObject;
  },
);

export const userValue = keepingRaw(
  () => true,
  (json) => json as JsonValue,
);

export const longText = keepingRaw(({ type, source }) => type === 'string' && source.length * 3 >= LONG_STRING, text);

export const base64 = keepingRaw((raw) => raw.isBase64, toStandardBase64);

/** Takes standard or URL-safe base64, padded or not, wrapped in lines or not. */
function toStandardBase64(json: unknown): string {
  const given = text(json);
  if (isBase64(given)) return given;
  const bare = given
    .replace(/[\r\n]/g, '')
    .replaceAll('-', '+')
    .replaceAll('_', '/');
  const padded = bare.includes('=') ? bare : bare.padEnd(Math.ceil(bare.length / 4) * 4, '=');
  if (!isBase64(padded)) throw new FieldError('must be base64');
  return padded;
}

/** Reads an enum by its name, its protobuf number or one of its other names. */
export function oneOf<T extends string>(names: readonly T[], otherNames: Record<string, T>): Reader<T> {
  const values = new Map<unknown, T>(Object.entries(otherNames));
  for (const [number, name] of names.entries()) values.set(name, name).set(number, name);
  return (json) => {
    const value = values.get(json);
    if (value !== undefined) return value;
    throw new FieldError(`must be one of ${[...names.slice(1), ...Object.keys(otherNames)].join(', ')}`);
  };
}

const ORDINARY_UTC = /^2\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?Z$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d{1,9})?\d*(?:Z|([+-]\d\d):?(\d\d))?$/i;

/** Go's and Python's SDKs refuse a time in any other form, such as one with no zone. */
export function isRfc3339(time: unknown): time is string {
  return typeof time === 'string' && /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(time);
}

/** The time in UTC with all its digits, or nothing if it is not a time. One without a zone is taken as UTC. */
export function toUtc(time: string): string | undefined {
  if (ORDINARY_UTC.test(time)) return time;
  const [, day = '', clock, fraction = '', hours = '+00', minutes = '00'] = ISO_TIME.exec(time) ?? [];
  const date = new Date(`${day}T${clock}${hours}:${minutes}`);
  // `Date` reads 30 February as a day in March.
  if (Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day)) return undefined;
  const year = date.getUTCFullYear();
  return year < 1 || year > 9999 ? undefined : `${date.toISOString().slice(0, 19)}${fraction}Z`;
}

export function timestamp(json: unknown): string | undefined {
  const time = nonEmpty(json);
  const utc = time && toUtc(time);
  if (time && !utc) throw new FieldError('must be a time such as 2026-01-31T12:00:00Z');
  return utc;
}
