import { A2aError, invalidField } from '../../model/errors.js';
import { camelCase, foldKey } from '../../model/fields.js';
import { unfold } from '../../model/json/parse.js';
import { RawJson } from '../../model/json/raw.js';
import { type Fields, isObject } from '../../model/json.js';
import type { Loss } from '../../model/loss.js';
import type { Reader, Translation } from '../codec.js';

/** Thrown inside readers. Each enclosing reader adds its key, so good input never pays for a path. */
export class FieldError {
  constructor(
    readonly text: string,
    public path = '',
  ) {}
}

/** Runs a reader, and turns a `FieldError` into invalid params for a caller's JSON, or an invalid response for an agent's. */
export function read<T>(reader: Reader<T>, json: unknown, translation: Translation, root = 'params'): T {
  try {
    return reader(unfold(json), translation);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    const field = error.path || root;
    if (!translation.fromAgent) throw invalidField(field, error.text);
    throw new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer is not valid A2A: ${field} ${error.text}`);
  }
}

export function expected(what: string, json: unknown): FieldError {
  const found = json === null ? 'null' : Array.isArray(json) ? 'an array' : isObject(json) ? 'an object' : undefined;
  if (json === undefined) return new FieldError(`must be ${what}`);
  return new FieldError(
    `must be ${what}, not ${found ?? (typeof json === 'bigint' ? 'a number' : `a ${typeof json}`)}`,
  );
}

/** Reads the value found under `key`. */
export function at<T>(key: string | number, reader: Reader<T>, json: unknown, translation: Translation): T {
  try {
    return reader(json instanceof RawJson && !reader.takesRaw ? unfold(json) : json, translation);
  } catch (error) {
    if (error instanceof FieldError) {
      const rest = error.path === '' || error.path.startsWith('[') ? error.path : `.${error.path}`;
      error.path = (typeof key === 'number' ? `[${key}]` : key) + rest;
    }
    throw error;
  }
}

export function list<T>(item: Reader<T>): Reader<T[]> {
  return (json, translation) => {
    if (!Array.isArray(json)) throw expected('an array', json);
    return json.map((value, index) => at(index, item, value, translation));
  };
}

/** Further keys that an object may have, and what to make of them. */
export interface Spelling<T> {
  /** Other names for fields. */
  aliases?: Record<string, keyof T & string>;
  /** Keys that `finish` looks after, or that mean nothing. */
  consumes?: readonly string[];
  finish?(draft: Partial<T>, source: Fields, translation: Translation): void;
}

/** Stores a field that the version does not define, where that version's writer will find it. */
export type KeepUnknown = (draft: object, key: string, value: unknown) => void;

/** Says whether to keep something that only its own version can hold, and reports it either way. */
export function shouldKeep(loss: Loss, translation: Translation): boolean {
  (translation.keepUnknown ? translation.onKept : translation.onLoss)?.(loss);
  return translation.keepUnknown === true;
}

/** A reader of each field. One that returns `undefined` leaves the field out. */
export type FieldReaders<T> = { [K in keyof T & string]-?: Reader<T[K] | undefined> };

/** Reads an object's fields, in camelCase or snake_case, then runs each spelling. `null` means absent. */
export function object<T>(fields: FieldReaders<T>, keepUnknown: KeepUnknown, ...spellings: Spelling<T>[]): Reader<T> {
  const readers: Record<string, Reader<unknown>> = fields;
  const known = new Map<string, { name: string; reader: Reader<unknown> | undefined }>();
  for (const [name, reader] of Object.entries(readers)) known.set(name, { name, reader });
  for (const { aliases = {}, consumes = [] } of spellings) {
    for (const [alias, name] of Object.entries(aliases)) known.set(alias, { name, reader: readers[name] });
    for (const name of consumes) known.set(name, { name, reader: undefined });
  }
  const folded = new Set([...known.keys()].map(foldKey));
  const finishers = spellings.flatMap((spelling) => spelling.finish ?? []);

  const readObject: Reader<T> = (source, translation) => {
    if (!isObject(source)) throw expected('an object', source);
    const draft: Fields = {};
    for (const key in source) {
      const field = known.get(key);
      const value = source[key];
      if (field === undefined) {
        if (known.has(camelCase(key))) return readObject(camelCaseKeys(source, known), translation);
        if (value === undefined) continue;
        if (!translation.fromAgent && couldMislead(key, folded, translation)) translation.onLoss?.('unknown-field');
        else if (shouldKeep(key === 'metadata' ? 'request-metadata' : 'unknown-field', translation))
          keepUnknown(draft, key, value);
      } else if (field.reader !== undefined && value != null) {
        if (key !== field.name && source[field.name] != null) throw new FieldError(`repeats ${field.name}`, key);
        const result = at(key, field.reader, value, translation);
        if (result !== undefined) draft[field.name] = result;
      }
    }
    for (const finish of finishers) finish(draft as Partial<T>, source, translation);
    return draft as T;
  };
  return readObject;
}

/** Whether an agent that ignores case could read a caller's unknown field in place of one that has been checked. */
function couldMislead(key: string, known: ReadonlySet<string>, { dropsUnknownIds }: Translation): boolean {
  const name = foldKey(key);
  return (
    known.has(name) || (dropsUnknownIds === true && /ids?$|^(name|parent|tenant|task|context|message)$/.test(name))
  );
}

export function required<T>(...names: (keyof T & string)[]): Spelling<T> {
  return {
    finish(draft) {
      for (const name of names) if (draft[name] === undefined) throw new FieldError('is required', name);
    },
  };
}

/** Sets a field that a second spelling gave, unless the two disagree. */
export function setOnce<T, K extends keyof T & string>(
  draft: Partial<T>,
  name: K,
  value: T[K] | undefined,
  key: string,
) {
  if (value === undefined) return;
  if (draft[name] !== undefined && draft[name] !== value) throw new FieldError(`contradicts ${name}`, key);
  draft[name] = value;
}

function camelCaseKeys(source: Fields, known: ReadonlyMap<string, unknown>): Fields {
  const entries = Object.entries(source).filter(([key, value]) => value != null || !key.includes('_'));
  return Object.fromEntries(
    entries.map(([key, value]) => {
      const name = camelCase(key);
      if (name === key || !known.has(name)) return [key, value];
      if (source[name] != null && source[name] !== value) throw new FieldError(`contradicts ${name}`, key);
      return [name, value];
    }),
  );
}
