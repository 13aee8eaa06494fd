import type { Authenticate } from '../model/caller.js';
import { createJwtAuth, type JwtOptions } from '../server/authenticators.js';
import { proxyFor } from './proxy/environment.js';

/**
 * Authenticates callers by a bearer JWT. The token must be signed by one of the issuer's keys, name the audience, and
 * have an `exp` in the future. Its `sub` becomes the caller's id.
 *
 * @example
 * import { type HostOptions, jwtAuth } from 'a2a-interop/server';
 *
 * export const options: HostOptions = {
 *   authenticate: jwtAuth({
 *     jwksUrl: 'https://login.example.com/.well-known/jwks.json',
 *     issuer: 'https://login.example.com/',
 *     audience: 'weather-agent',
 *   }),
 * };
 */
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
