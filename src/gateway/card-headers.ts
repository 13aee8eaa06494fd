import { isObject } from '../model/json.js';
import { isAllowedFromCard } from './header-rules.js';

const NAME = /^[a-z][\w-]{0,127}$/i;
/** A field whose value is one or more names of headers, such as `header` or `requiredHeaders`. */
const HEADER_FIELD = /headers?([_-]?(names?|keys?))?$/i;
/** `X-Team`, `x-team` or `Acme-Region`, but not `real-time`. */
const HEADER_SPELLING = /^[xX]-\w|^[A-Z]\w*(-\w+)*-[A-Z]/;

/**
 * The headers that a card names, in lower case. A2A has no field for them, so they turn up in extensions' params,
 * in vendors' fields and in prose. A word that is wrongly taken for one does nothing unless a header has that name.
 */
export function headersNamedIn(card: unknown): string[] {
  const names = new Set<string>();
  const add = (name: unknown) => typeof name === 'string' && NAME.test(name) && names.add(name.toLowerCase());

  function visit(value: unknown, isHeaderField: boolean): void {
    if (typeof value === 'string') {
      if (isHeaderField) for (const item of value.split(',')) add(item.split(':')[0]?.trim());
      namesInText(value).forEach(add);
    } else if (Array.isArray(value)) {
      for (const item of value) visit(item, isHeaderField);
    } else if (isObject(value)) {
      const isInHeader = [value.in, value.location].some((place) => place === 'header');
      if (isHeaderField || isInHeader) add(value.name);
      for (const [key, item] of Object.entries(value)) {
        if ((isHeaderField && value.name === undefined) || HEADER_SPELLING.test(key)) add(key);
        visit(item, HEADER_FIELD.test(key));
      }
    }
  }

  visit(card, false);
  return [...names].filter(isAllowedFromCard);
}

/** Words that are spelled as headers are and, in a text that speaks of headers, those that are quoted or hyphenated. */
function namesInText(text: string): string[] {
  const speaksOfHeaders = /\bheaders?\b/i.test(text);
  return [...text.matchAll(/([`'"]?)([\w-]+)/g)].flatMap(([, quote, word = '']) => {
    const standsOut = speaksOfHeaders && (quote || word.includes('-'));
    return NAME.test(word) && (standsOut || HEADER_SPELLING.test(word)) ? word : [];
  });
}
