import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { RelayCipher } from '../../gateway/webhooks.js';
import type { Secrets } from './secret.js';

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** It seals with the current secret, and opens what any of them has sealed. */
export function relayCipher({ current, previous }: Secrets, agentPath: string): RelayCipher {
  const sealing = new AesRelayCipher(current, agentPath);
  const all = [sealing, ...previous.map((secret) => new AesRelayCipher(() => secret, agentPath))];
  return {
    encrypt: (text) => sealing.encrypt(text),
    tokenFor: (sealed) => sealing.tokenFor(sealed),
    decrypt: (sealed) => all.reduce<string | undefined>((text, cipher) => text ?? cipher.decrypt(sealed), undefined),
    isTokenFor: (sealed, token) => all.some((cipher) => cipher.isTokenFor(sealed, token)),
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

  decrypt(sealed: string): string | undefined {
    const key = this.#derive('key');
    try {
      const bytes = Buffer.from(sealed, 'base64url');
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      }).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  tokenFor(sealed: string): string {
    return this.#derive(`token ${sealed}`).toString('base64url');
  }

  isTokenFor(sealed: string, token: string): boolean {
    const [expected, given] = [Buffer.from(this.tokenFor(sealed)), Buffer.from(token)];
    return expected.length === given.length && timingSafeEqual(expected, given);
  }

  #derive(purpose: string): Buffer {
    return createHmac('sha256', this.secret())
      .update(JSON.stringify([this.agentPath, purpose]))
      .digest();
  }
}
