import { createPrivateKey, createPublicKey, type JsonWebKey, type KeyObject } from 'node:crypto';
import type { AgentCardSignature } from '../model/card.js';
import { copyJson, type Fields } from '../model/json.js';
import { signedPayloads } from '../wire/card/signatures.js';

const ALGORITHMS: Record<string, string> = {
  'P-256': 'ES256',
  'P-384': 'ES384',
  'P-521': 'ES512',
  Ed25519: 'EdDSA',
  RSA: 'RS256',
};
const MAX_REMEMBERED = 256;

/** Signs a card once for each form that a stock verifier would check, since each needs only one to be good. */
export class CardSigner {
  readonly #key: KeyObject;
  readonly #publicKey: JsonWebKey & { alg: string };
  readonly #kid: string | undefined;
  /** So that the same card has the same bytes, and its ETag holds. */
  readonly #signatures = new Map<string, AgentCardSignature>();

  constructor(key: string | object) {
    try {
      const jwk = typeof key !== 'string' ? key : key.trimStart().startsWith('{') ? JSON.parse(key.trim()) : undefined;
      this.#key = createPrivateKey(jwk ? { key: jwk, format: 'jwk' } : String(key));
      const publicKey = createPublicKey(this.#key).export({ format: 'jwk' });
      this.#publicKey = {
        ...publicKey,
        use: 'sig',
        alg: jwk?.alg ?? ALGORITHMS[String(publicKey.crv ?? publicKey.kty)],
      };
      this.#kid = jwk?.kid;
      if (!this.#publicKey.alg) throw new TypeError();
    } catch {
      throw new TypeError('The signing key must be a private EC, Ed25519 or RSA key, as a JWK or PEM');
    }
  }

  async publicKeys() {
    const { calculateJwkThumbprint } = await import('jose');
    return {
      keys: [{ ...this.#publicKey, kid: this.#kid ?? (await calculateJwkThumbprint(this.#publicKey)) }] as const,
    };
  }

  /** `shapes` are the JSON of one card, as its readers may hold it. */
  async sign(shapes: Fields[]): Promise<AgentCardSignature[]> {
    const payloads = new Set(shapes.flatMap((shape) => [...signedPayloads(copyJson(shape)).keys()]));
    if (this.#signatures.size > MAX_REMEMBERED) this.#signatures.clear();
    return Promise.all([...payloads].map((payload) => this.#signatures.get(payload) ?? this.#signPayload(payload)));
  }

  async #signPayload(payload: string): Promise<AgentCardSignature> {
    const { FlattenedSign } = await import('jose');
    const [{ alg, kid }] = (await this.publicKeys()).keys;
    const jws = await new FlattenedSign(Buffer.from(payload))
      .setProtectedHeader({ alg, kid, typ: 'JOSE' })
      .sign(this.#key);
    const signature = { protected: jws.protected as string, signature: jws.signature };
    this.#signatures.set(payload, signature);
    return signature;
  }
}
