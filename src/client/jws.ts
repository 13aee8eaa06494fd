import { fromBase64Url } from '../model/base64url.js';
import type { AgentCardSignature } from '../model/card.js';
import { omit } from '../model/fields.js';
import { encodeUtf8 } from '../model/json/utf8.js';
import type { Fields } from '../model/json.js';

// This calls Web Crypto itself, because a JOSE library would be a tenth of the client's size in a browser.

const MIN_RSA_BITS = 2048;

/** Web Crypto's parameters for a JWS algorithm that has a public key. https://www.rfc-editor.org/rfc/rfc7518#section-3.1 */
function webCryptoAlgorithm(alg: string) {
  if (alg === 'EdDSA' || alg === 'Ed25519') return { name: 'Ed25519' };
  if (/^ML-DSA-\d\d$/.test(alg)) return { name: alg };
  const [, family, bits] = /^([ERP]S)(256|384|512)$/.exec(alg) ?? [];
  const hash = `SHA-${bits}`;
  if (family === 'ES') return { name: 'ECDSA', hash, namedCurve: bits === '512' ? 'P-521' : `P-${bits}` };
  if (family === 'PS') return { name: 'RSA-PSS', hash, saltLength: Number(bits) / 8 };
  return family && { name: 'RSASSA-PKCS1-v1_5', hash };
}

/** Whether `jwk` made this signature of `payload`, which is in base64url. The key's id does not count. */
export async function isSignedBy(jwk: Fields, signature: AgentCardSignature, payload: string): Promise<boolean> {
  try {
    const { alg, crit } = { ...signature.header, ...JSON.parse(fromBase64Url(signature.protected) ?? '') };
    const algorithm = webCryptoAlgorithm(alg);
    if (!algorithm || crit !== undefined || (jwk.alg ?? alg) !== alg) return false;
    // This throws for a key that is private, of another kind, or not for signatures.
    const key = await crypto.subtle.importKey('jwk', jwk.kty === 'AKP' ? jwk : omit(jwk, 'alg'), algorithm, false, [
      'verify',
    ]);
    const { modulusLength = MIN_RSA_BITS } = key.algorithm as { modulusLength?: number };
    const bytes = Uint8Array.from(fromBase64Url(signature.signature) ?? '', (char) => char.charCodeAt(0));
    const signed = encodeUtf8(`${signature.protected}.${payload}`);
    return modulusLength >= MIN_RSA_BITS && (await crypto.subtle.verify(algorithm, key, bytes, signed));
  } catch {
    return false;
  }
}
