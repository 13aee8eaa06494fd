// a2a-interop/signatures
import type { CardVerifier, TrustedKeys } from './verification.js';
import { verifyCard } from './verification.js';

export type { TrustedKeys };

/**
 * Keys for the option `trustedKeys`, together with the code that checks signatures. A browser's bundle has that code
 * only if this is imported. Anywhere else, the keys alone will do.
 *
 * @example
 * await connect(url, { trustedKeys: withVerifier(jwks) });
 */
export function withVerifier(keys: TrustedKeys): TrustedKeys {
  const verifier: CardVerifier = (found, platform, endpoint) => verifyCard(found, keys, platform, endpoint);
  return verifier;
}
