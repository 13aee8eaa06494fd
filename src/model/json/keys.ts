/**
 * - `structure`: its object or list is built at once. A reader that needs another's unfolds it.
 * - `word`: its short string is built at once, however it is escaped.
 * - `file`: its string is likely base64.
 */
type KindOfKey = 'structure' | 'word' | 'file' | 'other';

export interface Key {
  name: string;
  kind: KindOfKey;
  /** Its length and its bytes, quotes included, as four words that may overlap. */
  length: number;
  first: number;
  second: number;
  third: number;
  last: number;
}

const STRUCTURE =
  /^(result|params|message|msg|request|tasks?|status|update|(status|artifact)Update|artifacts?|history|parts|content|file|configuration)$/;

function kindOf(name: string): KindOfKey {
  if (STRUCTURE.test(name)) return 'structure';
  return /^(text|kind|method|jsonrpc)$/.test(name)
    ? 'word'
    : /^(raw|bytes|fileWithBytes)$/.test(name)
      ? 'file'
      : 'other';
}

/** The same few keys come in every message, and making a new string of each would cost more than the rest of reading. */
const recent = new Array<Key | undefined>(1024).fill(undefined);

/** The key from `start` to `end`, quotes included. */
export function keyAt(
  view: DataView,
  start: number,
  end: number,
  source: { stringAt(start: number, end: number): string },
): Key {
  const fits = end - start >= 4 && end - start <= 16;
  const length = fits ? end - start : 0;
  const first = fits ? view.getInt32(start) : 0;
  const last = fits ? view.getInt32(end - 4) : 0;
  const second = length > 8 ? view.getInt32(start + 4) : 0;
  const third = length > 8 ? view.getInt32(end - 8) : 0;
  const slot = Math.imul(first ^ Math.imul(last ^ length, 0x01000193), 0x9e3779b1) >>> 22;
  const known = recent[slot];
  if (
    known?.length === length &&
    known.first === first &&
    known.last === last &&
    known.second === second &&
    known.third === third
  )
    return known;
  // As a property's name, it is a string of its own, and keeps no body in memory.
  const [name = ''] = Object.keys({ [source.stringAt(start, end)]: 0 });
  const key = { name, kind: kindOf(name), length, first, second, third, last };
  if (fits) recent[slot] = key;
  return key;
}
