import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const MIN_SECRET_CHARS = 16;

export interface SecretOptions {
  /** Seals what the webhook relay needs. Copies of a gateway must share it. Default: the one in `secretFile`. */
  secret?: string;
  /** Where a secret is made and kept, at its first use. Default `.a2a-interop/secret`. */
  secretFile?: string;
}

/** Gives the secret. One that has to be made is not made until it is needed. */
export function secretFrom({ secret, secretFile = '.a2a-interop/secret' }: SecretOptions): () => string {
  let known = secret === undefined ? undefined : checked(secret);
  return () => (known ??= checked(readOrCreate(secretFile)));
}

function checked(secret: string): string {
  if (secret.length < MIN_SECRET_CHARS)
    throw new TypeError(`The gateway's secret must have at least ${MIN_SECRET_CHARS} characters`);
  return secret;
}

function readOrCreate(file: string): string {
  if (!existsSync(file)) {
    const draft = `${file}.${crypto.randomUUID()}`;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(draft, randomBytes(32).toString('base64url'), { mode: 0o600, flush: true });
    try {
      // A link is made whole or not at all, so copies that start together end up with the same secret.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, 'utf8').trim();
}

/** Encrypts text for one agent to hold. What was sealed for another agent does not open. */
export class Seal {
  constructor(
    private readonly secret: () => string,
    private readonly agentPath: string,
  ) {}

  close(text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#derive('key'), nonce);
    return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64url');
  }

  open(sealed: string): string | undefined {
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

  /** Addresses end up in logs, so using one also takes this token, which only the agent is given. */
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
