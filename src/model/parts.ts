import { startOf } from './json/parse.js';
import { RawJson, sizeOf } from './json/raw.js';
import type { Part } from './task.js';

/** A hosted artifact whose id begins with this has its chunks of text stored as one. */
export const ANSWER_PREFIX = 'answer-';

/** Adds `more` to `parts`, making one part of plain texts that meet. */
export function appendParts(parts: Part[], more: readonly Part[]): Part[] {
  for (const part of more) {
    const last = parts.at(-1);
    if (last && isPlainText(last) && isPlainText(part)) parts[parts.length - 1] = { text: last.text + part.text };
    else parts.push(part);
  }
  return parts;
}

function isPlainText(part: Part): part is { text: string } {
  return part.text !== undefined && !part.metadata && !part.mediaType && !part.filename;
}

/** In characters, roughly. Data that is not raw counts as a fixed amount, so as not to walk it. */
export function sizeOfParts(parts: readonly Part[]): number {
  return parts.reduce((chars, { text, raw, data }) => chars + (sizeOf(text ?? raw ?? data) ?? 4096), 0);
}

/** How a text begins, with no need to decode a long one. */
export function headOf(text: unknown): string {
  const source = text instanceof RawJson ? text.source : String(text);
  return typeof source === 'string' ? source.slice(0, 64) : startOf(source);
}

/** Whether there is anything in them but empty text. */
export function hasContent(parts: readonly Part[] | undefined): boolean {
  return parts?.some(({ text }) => text !== '') === true;
}

export function hasText(parts: readonly Part[] | undefined): boolean {
  return parts?.some(({ text }) => text) === true;
}
