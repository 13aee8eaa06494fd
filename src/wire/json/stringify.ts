import { isBase64 } from '../base64.js';
import { LONG_TEXT, placeholder } from './placeholder.js';

/** `JSON.stringify`, except that it writes bigints. */
export function stringifyJson(value: unknown, indent?: number): string {
  return needsSplicing(value) ? splice(value, indent).join('') : JSON.stringify(value, undefined, indent);
}

/** Text, whole or in pieces that need not be joined before they are sent. */
export type TextBody = string | string[];

/** The same text in pieces, each long base64 string being one. */
export function stringifyInPieces(value: unknown): TextBody {
  return needsSplicing(value) ? splice(value) : JSON.stringify(value);
}

function splice(value: unknown, indent?: number): string[] {
  const lifted: string[][] = [];
  const replacer = (_key: string, item: unknown) => {
    if (typeof item === 'bigint') lifted.push([String(item)]);
    else if (typeof item === 'string' && item.length >= LONG_TEXT && isBase64(item)) lifted.push(['"', item, '"']);
    else return item;
    return placeholder();
  };
  return JSON.stringify(value, replacer, indent)
    .split(`"${placeholder()}"`)
    .flatMap((piece, index) => [piece, ...(lifted[index] ?? [])]);
}

function needsSplicing(value: unknown): boolean {
  if (typeof value === 'string') return value.length >= LONG_TEXT && isBase64(value);
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (Array.isArray(value)) return value.some(needsSplicing);
  for (const key in value) if (needsSplicing((value as Record<string, unknown>)[key])) return true;
  return false;
}
