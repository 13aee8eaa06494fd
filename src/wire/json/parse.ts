import { A2aError } from '../../model/errors.js';
import { limitsFrom } from '../../model/limits.js';
import { placeholder } from './placeholder.js';
import { liftOut } from './scan.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigints and nesting is bounded.
 * Errors give a position but never quote the text, which may be someone's message.
 */
export function parseJson(source: string | Uint8Array, maxDepth = limitsFrom().maxDepth): unknown {
  const text = typeof source === 'string' ? source : decodeUtf8(source);
  // With no limit to check, as for what we stored ourselves, only a long integer needs a closer look.
  if (maxDepth === Infinity && !/\d{16}/.test(text)) return JSON.parse(text);
  const lifted: unknown[] = [];
  const rest = liftOut(text, maxDepth, lifted);
  const mark = placeholder();
  const putBack = (key: string, value: unknown) => {
    if (key.startsWith(mark)) throw new SyntaxError();
    return typeof value === 'string' && value.startsWith(mark) ? lifted[Number(value.slice(mark.length))] : value;
  };
  try {
    return lifted.length === 0 ? JSON.parse(text) : JSON.parse(rest, putBack);
  } catch (error) {
    const position = lifted.length === 0 ? /position (\d+)/.exec((error as Error).message)?.[1] : undefined;
    throw new A2aError('PARSE_ERROR', `Invalid JSON${position ? ` at position ${position}` : ''}`);
  }
}

export function parseIfJson(body: string | Uint8Array | undefined): unknown {
  try {
    return body && parseJson(body);
  } catch {
    return undefined;
  }
}

function decodeUtf8(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new A2aError('PARSE_ERROR', 'Invalid JSON: the text is not UTF-8');
  }
}

/** Enough of a body, as text, to tell what kind it is. */
export function startOf(body: Uint8Array): string {
  return new TextDecoder().decode(body.subarray(0, 64));
}
