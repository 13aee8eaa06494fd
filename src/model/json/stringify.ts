import { RawJson } from './raw.js';

/** Text, whole or in pieces that need not be joined before they are sent. Bytes are UTF-8. */
export type TextBody = string | (string | Uint8Array)[];

/** From this length on, a piece is not copied into the text around it. */
const LONG_PIECE = 16_384;

/** `JSON.stringify`, except that it writes bigints. A large number that is not one is written with an exponent. */
export function stringifyJson(value: unknown): string {
  return needsCare(value) ? joinPieces(toPieces(value)) : JSON.stringify(value);
}

/** `stringifyJson`, with each large value as a separate piece, so that it is not copied. */
export function stringifyInPieces(value: unknown): TextBody {
  const pieces = toPieces(value);
  return pieces.length === 1
    ? (pieces[0] as string)
    : pieces.map((piece) => (piece instanceof RawJson ? piece.source : piece));
}

/** In characters or bytes, whichever each piece is in. */
export function sizeOfBody(body: TextBody): number {
  return typeof body === 'string' ? body.length : body.reduce((size, piece) => size + piece.length, 0);
}

/** Whether there is anything in it that `JSON.stringify` would get wrong, or be slow at. */
function needsCare(value: unknown): boolean {
  if (typeof value === 'string') return value.length >= LONG_PIECE;
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER && Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) if (needsCare(value[index])) return true;
    return false;
  }
  // First, since V8 is slow to list the keys of a class's instance.
  if (value instanceof RawJson) return true;
  for (const key in value) if (needsCare((value as Record<string, unknown>)[key])) return true;
  return false;
}

export function joinPieces(pieces: (string | RawJson)[]): string {
  return pieces.reduce<string>((text, piece) => text + (piece instanceof RawJson ? piece.json : piece), '');
}

/** JSON, with each long value as a piece of its own. */
export function toPieces(root: unknown): (string | RawJson)[] {
  if (!needsCare(root)) return [JSON.stringify(root)];
  const pieces: (string | RawJson)[] = [];
  let text = '';

  function addLong(piece: string | RawJson): void {
    pieces.push(text, piece);
    text = '';
  }

  function write(value: unknown): void {
    if (value instanceof RawJson) {
      if (value.source.length < LONG_PIECE) text += value.json;
      else addLong(value);
    } else if (!needsCare(value)) {
      text += JSON.stringify(value) ?? 'null';
    } else if (typeof value === 'string') {
      // Testing base64 is many times faster than writing it.
      const isPlain = !/[^ !#-[\]-~]/.test(value);
      text += isPlain ? '"' : '';
      addLong(isPlain ? value : JSON.stringify(value));
      text += isPlain ? '"' : '';
    } else if (typeof value !== 'object' || value === null) {
      // With all its digits, a double would be read back as a bigint.
      text += typeof value === 'number' ? value.toExponential() : value;
    } else if ('toJSON' in value && typeof value.toJSON === 'function') {
      write(value.toJSON());
    } else if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        text += index === 0 ? '[' : ',';
        write(item);
      }
      text += ']';
    } else {
      let separator = '{';
      for (const [key, item] of Object.entries(value)) {
        if (item === undefined || typeof item === 'function' || typeof item === 'symbol') continue;
        text += `${separator}${JSON.stringify(key)}:`;
        separator = ',';
        write(item);
      }
      text += separator === '{' ? '{}' : '}';
    }
  }

  write(root);
  pieces.push(text);
  return pieces;
}

/** `stringifyJson` for people to read. */
export function indentJson(value: unknown): string {
  if (!needsCare(value)) return JSON.stringify(value, undefined, 2);
  let depth = 0;
  const line = () => `\n${'  '.repeat(depth)}`;
  return stringifyJson(value).replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:\s]/g, (token) => {
    if (token.length > 1) return token;
    depth += '{['.includes(token) ? 1 : '}]'.includes(token) ? -1 : 0;
    return token === ':' ? ': ' : '}]'.includes(token) ? line() + token : token.trim() && token + line();
  });
}
