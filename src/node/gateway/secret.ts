import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const MIN_SECRET_CHARS = 16;

export interface SecretOptions {
  /** Seals what the webhook relay needs. Copies of a gateway must share it. Default: the one in `secretFile`. */
  secret?: string;
  /** Where a secret is made and kept, at its first use. Default `.a2a-interop/secret`. */
  secretFile?: string;
}

/** Gives the secret. One that has to be made is not made until it is needed. */
export function secretFrom({ secret, secretFile = '.a2a-interop/secret' }: SecretOptions): () => string {
  let known = secret === undefined ? undefined : checkSecret(secret);
  return () => (known ??= checkSecret(readOrCreate(secretFile)));
}

function checkSecret(secret: string): string {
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
