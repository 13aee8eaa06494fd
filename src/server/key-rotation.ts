import type { CryptoKey, FetchImplementation, JSONWebKeySet, JWTVerifyGetKey } from 'jose';
import { KeyCache } from '../model/key-cache.js';

const MAX_AGE_MS = 10 * 60_000;
/** Anyone can name an unknown key, so that sets off a fetch no more often than this. */
const COOLDOWN_MS = 30_000;

/** An issuer's keys. jose's own set would fetch for each call while the issuer is down, and fail them all. */
export function remoteKeySet(url: URL, fetchKeys?: FetchImplementation): JWTVerifyGetKey {
  const cache = new KeyCache(async () => {
    const { createLocalJWKSet, createRemoteJWKSet, customFetch } = await import('jose');
    const remote = createRemoteJWKSet(url, { [customFetch]: fetchKeys });
    await remote.reload();
    return createLocalJWKSet(remote.jwks() as JSONWebKeySet);
  }, MAX_AGE_MS);
  return async (header, token) => {
    const known = await cache.get();
    return known(header, token).catch(async (error) => {
      if (error.code !== 'ERR_JWKS_NO_MATCHING_KEY') throw error;
      return (await cache.newerThan(COOLDOWN_MS))(header, token);
    });
  };
}

/** While keys rotate, several can match a signature with no key id. jose then throws, and leaves trying them to us. */
export async function withEachKey<Result>(
  error: unknown,
  verify: (key: CryptoKey) => Promise<Result>,
): Promise<Result> {
  if ((error as { code?: string }).code === 'ERR_JWKS_MULTIPLE_MATCHING_KEYS') {
    for await (const key of error as AsyncIterable<CryptoKey>) {
      const result = await verify(key).catch(() => undefined);
      if (result) return result;
    }
  }
  throw error;
}
