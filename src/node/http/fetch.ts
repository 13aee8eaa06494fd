import { type HttpClient, sendRead } from '../../bindings/http/request.js';
import { toHeaderPairs, USER_AGENT } from '../../model/headers.js';

const TIMEOUT_MS = 10_000;
const MAX_BYTES = 2 ** 20;

export interface SmallRequest {
  method: string;
  headers: Headers | Record<string, string>;
  body?: URLSearchParams;
  signal?: AbortSignal;
}

/**
 * `fetch` for a library that asks for keys or a token, on our own connections, since Node's knows no proxy. It follows
 * no redirect, and repeats a request whose connection closes.
 */
export async function fetchWith(client: HttpClient, url: string, init: SmallRequest): Promise<Response> {
  const { origin, pathname, search } = new URL(url);
  const { status, headers, body } = await sendRead(client, {
    origin,
    path: pathname + search,
    method: init.method,
    headers: { ...Object.fromEntries(new Headers(init.headers)), 'user-agent': USER_AGENT },
    body: init.body?.toString(),
    signal: init.signal,
    timeoutMs: TIMEOUT_MS,
    maxBytes: MAX_BYTES,
    checkOrigin() {},
  });
  return new Response(body?.length ? body : null, { status, headers: toHeaderPairs(headers) });
}
