import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const MIN_SECRET_CHARS = 16;

/** The secret with which a gateway encrypts the addresses of its webhook relay. These are part of `GatewayOptions`. */
export interface SecretOptions {
  /**
   * Encrypts the addresses of the webhook relay. Replicas of a gateway must share it. Default: the one in `secretFile`.
   */
  secret?: string;
  /** The file that holds the secret. It is created at its first use. Default `.a2a-interop/secret`. */
  secretFile?: string;
  /** A second secret that is still accepted during a rotation. Nothing new is encrypted with it. Default: none. */
  previousSecret?: string;
  /** A file that holds `previousSecret`. Default: none. */
  previousSecretFile?: string;
}

export interface Secrets {
  /** If no secret exists yet, the first call creates the file. */
  current(): string;
  previous: string[];
}

/** On a reload, a secret's file that has gone leaves the `earlier` secret in force. */
export function secretsFrom(options: SecretOptions, earlier?: Secrets): Secrets {
  const { secret, secretFile = '.a2a-interop/secret', previousSecret, previousSecretFile } = options;
  const previous = [previousSecret, previousSecretFile && readSecret(previousSecretFile)].flatMap((each) =>
    each ? checkSecret(each) : [],
  );
  const given = secret ?? (earlier && existsSync(secretFile) ? readSecret(secretFile) : undefined);
  let known = given === undefined ? undefined : checkSecret(given);
  return { current: () => (known ??= earlier?.current() ?? checkSecret(readOrCreate(secretFile))), previous };
}

function readSecret(file: string): string {
  return readFileSync(file, 'utf8').trim();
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
      // Creating a hard link is atomic, so replicas that start together end up with the same secret.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readSecret(file);
}
