import type { HeaderMap } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { VERSIONS } from '../wire/versions.js';

export const USER_AGENT = 'a2a-interop';
export const VERSION_HEADER = 'a2a-version';
export const EXTENSION_HEADERS = [...new Set(VERSIONS.flatMap((version) => version.extensionHeaders))];

const NONE: readonly string[] = [];

export function header(headers: HeaderMap, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value.join(', ') : value;
}

/** The distinct items of a comma-separated value. */
export function items(value: string): string[] {
  return [...new Set(value.split(',').map((item) => item.trim()))].filter(Boolean);
}

/** The extension URIs under either version's header. */
export function readExtensions(headers: HeaderMap): readonly string[] {
  let listed = '';
  for (const name of EXTENSION_HEADERS) if (headers[name]) listed += `${header(headers, name)},`;
  return listed ? items(listed) : NONE;
}

export function writeExtensions(
  headers: HeaderMap,
  extensions: readonly string[] | undefined,
  version: ProtocolVersion,
): void {
  if (!extensions?.length) return;
  for (const name of version.extensionHeaders) headers[name] = extensions.join(', ');
}

/** The headers of a failing answer that tell a caller what to do next. */
export function adviceHeaders(headers: HeaderMap): Record<string, string | string[]> {
  return Object.fromEntries(
    ['www-authenticate', 'retry-after'].flatMap((name) => (headers[name] ? [[name, headers[name]]] : [])),
  );
}

export function lowerCaseNames(headers: HeaderMap): HeaderMap {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
