import type { Fields } from '../../model/json.js';
import { placeholder } from '../../wire/json/placeholder.js';
import { stringifyJson } from '../../wire/json/stringify.js';

// A streamed answer is mostly one event over and over with another `text`, and JSON is half the cost of relaying it.
// Once two events in a row differ only there, these parse or write that string alone. Their results are the same.

/** Holds the place of the text. */
const textMark = () => `text ${placeholder()}`;

/** Longer events are not worth remembering. */
const MAX_CHARS = 2048;
const MAX_TOKENS = 96;

// Short enough that V8 copies a slice of it, rather than keeping the whole chunk that it came in.
const PLAIN_STRING = /^"[ !#-[\]-\uffff]{0,12}"$/;
const LAST_TEXT = /^(.*"text":\s*)"(?:[^"\\]|\\.)*"(.*)$/s;

type Filler = (text: string) => unknown;

export class RepeatParser {
  #head = '';
  #tail = '';
  #fill: Filler | undefined;
  #misses = 0;

  constructor(private readonly parseWhole: (json: string) => unknown) {}

  parse(json: string): unknown {
    const text = this.#textIn(json);
    if (text !== undefined) {
      this.#misses = 0;
      this.#fill ??= fillerOf(this.parseWhole(`${this.#head}"${textMark()}"${this.#tail}`));
      return this.#fill(text);
    }
    const value = this.parseWhole(json);
    if (isTimeToLook(++this.#misses)) {
      [, this.#head = '', this.#tail = ''] = (json.length <= MAX_CHARS && LAST_TEXT.exec(json)) || [];
      this.#fill = undefined;
    }
    return value;
  }

  #textIn(json: string): string | undefined {
    const [start, end] = [this.#head.length, json.length - this.#tail.length];
    if (start === 0 || json[start] !== '"' || json.slice(end) !== this.#tail || json.slice(0, start) !== this.#head)
      return undefined;
    const quoted = json.slice(start, end);
    if (PLAIN_STRING.test(quoted)) return quoted.slice(1, -1);
    try {
      return JSON.parse(quoted);
    } catch {
      // There is more than one string between the head and the tail.
      return undefined;
    }
  }
}

export class RepeatWriter {
  #tokens: unknown[] | undefined;
  /** The last event's JSON, before its text and after. */
  #around: string[] | undefined;
  #misses = 0;

  stringify(value: unknown): string {
    const walk: Walk = { tokens: this.#tokens ?? [], at: 0, text: undefined, isRecording: false };
    if (this.#tokens && follows(value, '', walk) && walk.at === walk.tokens.length && walk.text !== undefined) {
      this.#misses = 0;
      this.#around ??= stringifyJson(withMark(value, '')).split(`"${textMark()}"`);
      return this.#around[0] + JSON.stringify(walk.text) + this.#around[1];
    }
    const json = stringifyJson(value);
    if (isTimeToLook(++this.#misses)) {
      const record: Walk = { tokens: [], at: 0, text: undefined, isRecording: true };
      this.#tokens = json.length <= MAX_CHARS && follows(value, '', record) ? record.tokens : undefined;
      this.#around = undefined;
    }
    return json;
  }
}

/** Skips the Task that leads a stream, and gives a stream that does not repeat itself only an occasional look. */
function isTimeToLook(misses: number): boolean {
  return misses > 1 && (misses < 8 || misses % 32 === 0);
}

/** A function that makes a fresh copy of `template`, with its argument in place of the mark. */
function fillerOf(template: unknown): Filler {
  if (typeof template !== 'object' || template === null)
    return template === textMark() ? (text) => text : () => template;
  if (Array.isArray(template)) {
    const items = template.map(fillerOf);
    return (text) => items.map((fill) => fill(text));
  }
  const nested = Object.entries(template)
    .filter(([, value]) => typeof value === 'object' || value === textMark())
    .map(([key, value]) => ({ key, fill: fillerOf(value) }));
  return (text) => {
    const copy: Fields = { ...template };
    for (const { key, fill } of nested) copy[key] = fill(text);
    return copy;
  };
}

function withMark(value: unknown, key: string): unknown {
  if (typeof value !== 'object' || value === null)
    return key === 'text' && typeof value === 'string' ? textMark() : value;
  if (Array.isArray(value)) return value.map((item) => withMark(item, ''));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withMark(item, name)]));
}

interface Walk {
  tokens: unknown[];
  at: number;
  text: string | undefined;
  isRecording: boolean;
}

const [OBJECT, ARRAY, END, TEXT] = [Symbol(), Symbol(), Symbol(), Symbol()];

/** Whether `value` is the walk's tokens around a single `text`. When recording, it makes them so. */
function follows(value: unknown, key: string, walk: Walk): boolean {
  if (typeof value !== 'object' || value === null) {
    if (key !== 'text' || typeof value !== 'string') return step(value, walk);
    const isOnlyText = walk.text === undefined;
    walk.text = value;
    return isOnlyText && step(TEXT, walk);
  }
  if (Array.isArray(value)) {
    if (!step(ARRAY, walk)) return false;
    for (const item of value) if (!follows(item, '', walk)) return false;
  } else {
    if (value.constructor !== Object || !step(OBJECT, walk)) return false;
    for (const name in value) {
      const item = (value as Fields)[name];
      if (item !== undefined && !(step(name, walk) && follows(item, name, walk))) return false;
    }
  }
  return step(END, walk);
}

function step(token: unknown, walk: Walk): boolean {
  return walk.isRecording ? walk.tokens.push(token) <= MAX_TOKENS : walk.tokens[walk.at++] === token;
}
