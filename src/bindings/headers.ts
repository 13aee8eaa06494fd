import type { HeaderMap } from '../model/headers.js';
import { getHeader, splitList } from '../model/headers.js';
import type { ProtocolVersion } from '../wire/version.js';
import { VERSIONS } from '../wire/versions.js';

export const EXTENSION_HEADERS = [...new Set(VERSIONS.flatMap((version) => version.extensionHeaders))];

const NONE: readonly string[] = [];

/** The extension URIs under either version's header. */
export function readExtensions(headers: HeaderMap): readonly string[] {
  let listed = '';
  for (const name of EXTENSION_HEADERS) if (headers[name]) listed += `${getHeader(headers, name)},`;
  return listed ? splitList(listed) : NONE;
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
