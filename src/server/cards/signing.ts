import type { JWK } from 'jose';
import type { AgentCardSignature } from '../../model/card.js';
import { omit, pick } from '../../model/fields.js';
import { encodeUtf8 } from '../../model/json/utf8.js';
import { copyJson, type Fields } from '../../model/json.js';
import { signedPayloads } from '../../wire/card/signatures.js';
import type { ServerPlatform } from '../platform.js';

const ALGORITHMS: Record<string, string> = {
  'P-256': 'ES256',
  'P-384': 'ES384',
  'P-521': 'ES512',
  Ed25519: 'EdDSA',
  RSA: 'RS256',
};
const PRIVATE_FIELDS = ['d', 'p', 'q', 'dp', 'dq', 'qi'];
const KEY_FIELDS = ['kty', 'crv', 'x', 'y', 'n', 'e', ...PRIVATE_FIELDS];
const MAX_REMEMBERED = 256;

/** Signs a card once for each form that a stock verifier would check, since each needs only one to be good. */
export class CardSigner {
  readonly #privateKey: JWK;
  readonly #publicKey: JWK & { alg: string };
  readonly #kid: string | undefined;
  /** So that the same card has the same bytes, and its ETag holds. */
  readonly #signatures = new Map<string, AgentCardSignature>();

  constructor(key: string | object, { toPrivateJwk }: ServerPlatform) {
    try {
      const jwk = typeof key !== 'string' ? key : key.trimStart().startsWith('{') ? JSON.parse(key.trim()) : undefined;
      this.#privateKey = toPrivateJwk ? toPrivateJwk(jwk ?? key) : pick(jwk, KEY_FIELDS);
      const { crv, kty, d } = this.#privateKey;
      const alg = jwk?.alg ?? ALGORITHMS[String(crv ?? kty)];
      if (!alg || !d) throw new TypeError();
      this.#publicKey = { ...omit(this.#privateKey, ...PRIVATE_FIELDS), use: 'sig', alg };
      this.#kid = jwk?.kid;
    } catch {
      const forms = toPrivateJwk ? 'a JWK or PEM' : 'a JWK. This runtime cannot read PEM';
      throw new TypeError(`The signing key must be a private EC, Ed25519 or RSA key, as ${forms}`);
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
    const jws = await new FlattenedSign(encodeUtf8(payload))
      .setProtectedHeader({ alg, kid, typ: 'JOSE' })
      .sign(this.#privateKey);
    const signature = { protected: jws.protected as string, signature: jws.signature };
    this.#signatures.set(payload, signature);
    return signature;
  }
}
