/** HTTP headers, or gRPC metadata. Names are lower case. */
export type HeaderMap = Record<string, string | string[] | undefined>;

export const USER_AGENT = 'a2a-interop';
/** A server does not count these two among its callers. */
export const CHECK_USER_AGENT = 'a2a-interop check';
export const PROBE_USER_AGENT = 'a2a-interop health probe';
export const VERSION_HEADER = 'a2a-version';
/** On a gateway's card: its agent names a new task in time for a cancel only if the message is streamed. */
export const STREAM_TO_CANCEL_HEADER = 'a2a-interop-stream-to-cancel';

export function getHeader(headers: HeaderMap, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value.join(', ') : value;
}

/** The distinct items of a comma-separated value. */
export function splitList(value: string): string[] {
  return [...new Set(value.split(',').map((item) => item.trim()))].filter(Boolean);
}

export function lowerCaseNames(headers: HeaderMap | undefined): HeaderMap {
  if (!headers) return {};
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** As `fetch` and `Response` take them. */
export function toHeaderPairs(headers: HeaderMap): [name: string, value: string][] {
  return Object.entries(headers).flatMap(([name, values]) =>
    [values ?? []].flat().map((value): [string, string] => [name, value]),
  );
}
