import type { Part } from './task.js';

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

/** In characters, roughly. Structured data counts as a fixed amount, so as not to walk it. */
export function sizeOfParts(parts: readonly Part[]): number {
  return parts.reduce((chars, { text, raw }) => chars + ((text ?? raw)?.length ?? 4096), 0);
}

/** Whether there is anything in them but empty text. */
export function hasContent(parts: readonly Part[] | undefined): boolean {
  return parts?.some(({ text }) => text !== '') === true;
}

export function hasText(parts: readonly Part[] | undefined): boolean {
  return parts?.some(({ text }) => text) === true;
}
