// a2a-interop/signatures
import type { CardVerifier, TrustedKeys } from './verification.js';
import { verifyCard } from './verification.js';

export type { TrustedKeys };

/**
 * Wraps keys for the option `trustedKeys`, and brings in the code that checks signatures. A browser bundle has that
 * code only if you import this. On other runtimes, you can pass the keys directly.
 *
 * @example
 * import { connect } from 'a2a-interop/client';
 * import { withVerifier } from 'a2a-interop/signatures';
 *
 * await connect('https://agent.example.com', { trustedKeys: withVerifier('https://keys.example.com/jwks.json') });
 */
export function withVerifier(keys: TrustedKeys): TrustedKeys {
  const verifier: CardVerifier = (found, platform, endpoint) => verifyCard(found, keys, platform, endpoint);
  return verifier;
}
