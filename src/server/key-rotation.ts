import type { CryptoKey } from 'jose';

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
