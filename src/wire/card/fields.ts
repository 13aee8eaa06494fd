import { camelCase } from '../../model/fields.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { type Fields, isObject } from '../../model/json.js';

/** One object of a card, read forgivingly. Each repair is reported with its path. */
export class CardObjectReader {
  readonly #unread: Map<string, unknown>;

  constructor(
    readonly json: Fields,
    readonly path: string,
    readonly repairs: string[],
  ) {
    this.#unread = new Map(Object.entries(json).filter(([, value]) => value != null));
  }

  pathOf(key: string): string {
    return this.path ? `${this.path}.${key}` : key;
  }

  repair(key: string, what: string): undefined {
    this.repairs.push(`${this.pathOf(key)} ${what}`);
  }

  /** The value under `key`, in either spelling. */
  take(key: string): unknown {
    const spelled = this.#unread.has(key) ? key : [...this.#unread.keys()].find((given) => camelCase(given) === key);
    if (spelled === undefined) return undefined;
    if (spelled !== key) this.repair(spelled, `is read as ${key}`);
    const value = this.#unread.get(spelled);
    this.#unread.delete(spelled);
    return value;
  }

  text(key: string): string | undefined {
    const value = this.take(key);
    if (value === undefined || typeof value === 'string') return value;
    if (typeof value !== 'number' && typeof value !== 'bigint') return this.repair(key, 'is not text, and is left out');
    this.repair(key, 'is a number, and is read as text');
    return String(value);
  }

  textOr(key: string, fallback: string): string {
    return this.text(key) ?? this.repair(key, `is missing, and is set to ${JSON.stringify(fallback)}`) ?? fallback;
  }

  flag(key: string): boolean | undefined {
    const value = this.take(key);
    if (value === undefined || typeof value === 'boolean') return value;
    const word = String(typeof value === 'object' ? '' : value).toLowerCase();
    if (word !== 'true' && word !== 'false') return this.repair(key, 'is not true or false, and is left out');
    this.repair(key, `is quoted, and is read as ${word}`);
    return word === 'true';
  }

  list(key: string): unknown[] | undefined {
    const value = this.take(key);
    if (value === undefined || Array.isArray(value)) return value;
    this.repair(key, 'is not a list, and is read as a list of one');
    return [value];
  }

  /** A list of strings. Any other item becomes its JSON text, which is how A2A writes a structured example. */
  texts(key: string): string[] | undefined {
    const items = this.list(key)?.filter((item) => item != null);
    if (items?.some((item) => typeof item !== 'string'))
      this.repair(key, 'has items that are not text, and they are written as JSON');
    return items?.map((item) => (typeof item === 'string' ? item : stringifyJson(item)));
  }

  child(key: string): CardObjectReader | undefined {
    const value = this.take(key);
    return value === undefined ? undefined : this.wrap(key, value);
  }

  children(key: string): CardObjectReader[] | undefined {
    return this.list(key)?.flatMap((item, index) => this.wrap(`${key}[${index}]`, item) ?? []);
  }

  wrap(key: string, value: unknown): CardObjectReader | undefined {
    if (!isObject(value)) return this.repair(key, 'is not an object, and is left out');
    return new CardObjectReader(value, this.pathOf(key), this.repairs);
  }

  /** The fields that nothing took. */
  rest(): Fields {
    return Object.fromEntries(this.#unread);
  }

  /** `value` without its empty fields. Whatever nothing took is reported as left out. */
  done<T extends object>(value: T): T {
    for (const key of this.#unread.keys()) this.repair(key, 'is not part of A2A, and is left out');
    return withoutUndefined(value);
  }
}

export function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as T;
}
