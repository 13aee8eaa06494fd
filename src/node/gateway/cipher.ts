import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { RelayCipher } from '../../gateway/webhooks.js';
import type { Secrets } from './secret.js';

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** Encrypts with the current secret, and decrypts with that or any previous one. */
export function relayCipher({ current, previous }: Secrets, agentPath: string): RelayCipher {
  const encrypter = new AesRelayCipher(current, agentPath);
  const all = [encrypter, ...previous.map((secret) => new AesRelayCipher(() => secret, agentPath))];
  return {
    encrypt: (text) => encrypter.encrypt(text),
    tokenFor: (ciphertext) => encrypter.tokenFor(ciphertext),
    decrypt: (ciphertext) =>
      all.reduce<string | undefined>((text, cipher) => text ?? cipher.decrypt(ciphertext), undefined),
    isTokenFor: (ciphertext, token) => all.some((cipher) => cipher.isTokenFor(ciphertext, token)),
  };
}

/** AES-GCM, with a key of its own for each agent. Agents hold these addresses, so the format must not change. */
class AesRelayCipher implements RelayCipher {
  constructor(
    private readonly secret: () => string,
    private readonly agentPath: string,
  ) {}

  encrypt(text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#derive('key'), nonce);
    return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64url');
  }

  decrypt(ciphertext: string): string | undefined {
    const key = this.#derive('key');
    try {
      const bytes = Buffer.from(ciphertext, 'base64url');
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      }).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  tokenFor(ciphertext: string): string {
    return this.#derive(`token ${ciphertext}`).toString('base64url');
  }

  isTokenFor(ciphertext: string, token: string): boolean {
    const [expected, given] = [Buffer.from(this.tokenFor(ciphertext)), Buffer.from(token)];
    return expected.length === given.length && timingSafeEqual(expected, given);
  }

  #derive(purpose: string): Buffer {
    return createHmac('sha256', this.secret())
      .update(JSON.stringify([this.agentPath, purpose]))
      .digest();
  }
}
