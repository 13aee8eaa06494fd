import type { HeaderMap } from '../model/headers.js';
import { getHeader } from '../model/headers.js';

/** The caller's address. Of a proxy's list it is the last, which the proxy added: a caller can make up the others. */
export function clientAddressOf(headers: HeaderMap, socketAddress: string | undefined, trustProxy: boolean) {
  const given = (trustProxy && forwardedFor(headers)) || socketAddress;
  return given
    ?.replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, '$1$3')
    .replace(/^::ffff:(?=\d+\.)/i, '')
    .slice(0, 64);
}

function forwardedFor(headers: HeaderMap): string | undefined {
  const lastOf = (name: string) => getHeader(headers, name)?.split(',').at(-1)?.trim();
  return lastOf('x-forwarded-for') || /(?:^|;)\s*for="?([^";]+)/i.exec(lastOf('forwarded') ?? '')?.[1];
}
