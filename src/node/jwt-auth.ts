import type { Authenticate } from '../model/caller.js';
import { createJwtAuth, type JwtOptions } from '../server/authenticators.js';
import { proxyFor } from './proxy/environment.js';

/** Takes a bearer JWT that is signed by one of the issuer's keys and has not expired. Its `sub` is the caller. */
export function jwtAuth(options: JwtOptions): Authenticate {
  return createJwtAuth(options, async (url, init) => {
    if (!proxyFor(new URL(url).origin)) return fetch(url, init);
    const [{ fetchWith }, { undiciClient }] = await Promise.all([
      import('./http/fetch.js'),
      import('./http/client.js'),
    ]);
    return fetchWith(undiciClient, url, init);
  });
}
