import { CARD_PATH, EARLIER_CARD_PATH } from '../../model/card.js';

export const RELAY_PATH = '/relay/';
export const JWKS_PATH = '/.well-known/jwks.json';

export function isUnder(path: string, prefix: string): boolean {
  return prefix === '' || (path.startsWith(prefix) && (path.length === prefix.length || path[prefix.length] === '/'));
}

export function isCardPath(path: string): boolean {
  return path === CARD_PATH || path === EARLIER_CARD_PATH;
}

/** A client that adds a route to a URL that ends in a slash asks for `//route`. */
export function pathOf(url: string): string {
  const mark = url.indexOf('?');
  return url.slice(url.startsWith('//') ? 1 : 0, mark === -1 ? undefined : mark);
}

export function queryStringOf(url: string): string {
  const mark = url.indexOf('?');
  return mark === -1 ? '' : url.slice(mark + 1);
}

/** The rest of `url` after `prefix`, or nothing if it is not under it. */
export function withoutPrefix(url: string, prefix: string): string | undefined {
  const rest = url.startsWith(prefix) ? url.slice(prefix.length) : undefined;
  if (rest === '' || rest?.startsWith('?')) return `/${rest}`;
  return rest?.startsWith('/') ? rest : undefined;
}

/** With one slash before it and none after. The root is `''`. */
export function asMountPath(prefix: string): string {
  return prefix.replace(/^\/*/, '/').replace(/\/+$/, '');
}
