import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { BoundedCache } from '../bounded-cache.js';

const REREAD_MS = 250;
const MAX_BYTES = 2 ** 20;

export type Warn = ((warning: string) => void) | undefined;

/** What a file must hold, and how to say so. */
export interface FileFormat {
  pattern: RegExp;
  name: string;
}

export const ONE_LINE: FileFormat = { pattern: /^[ -~]+$/, name: 'one line of printable ASCII, saved as UTF-8' };

const files = new BoundedCache<SecretFile>();

/** Throws unless the file can be used now, or has been before. `option` names it in messages. */
export function secretFile(option: string, path: unknown, format: FileFormat): SecretFile {
  if (typeof path !== 'string' || !path) throw new TypeError(`${option} must name a file`);
  return files.get(`${option}\n${resolve(path)}`, () => new SecretFile(option, resolve(path), format));
}

/**
 * A file's latest good content. It is polled on use, because a watcher misses the swap of a symbolic link by which
 * Kubernetes updates a mount. Messages leave the path out: it may be a secret that was given in place of one.
 */
class SecretFile {
  #content: string;
  #readAt = performance.now();
  #problem: string | undefined;

  constructor(
    private readonly option: string,
    private readonly path: string,
    private readonly format: FileFormat,
  ) {
    this.#content = this.#read();
  }

  get(warn: Warn, maxAgeMs = REREAD_MS): string {
    const now = performance.now();
    if (now - this.#readAt < maxAgeMs) return this.#content;
    this.#readAt = now;
    try {
      this.#content = this.#read();
      this.#problem = undefined;
    } catch (error) {
      const { message } = error as Error;
      if (message !== this.#problem) warn?.(`${message}, so its last content is used`);
      this.#problem = message;
    }
    return this.#content;
  }

  #read(): string {
    const unusable = (problem: string) => new TypeError(`The file of ${this.option} ${problem}`);
    let bytes: Buffer | undefined;
    try {
      const stats = statSync(this.path);
      if (stats.isFile() && stats.size <= MAX_BYTES) bytes = readFileSync(this.path);
    } catch (error) {
      throw unusable(`cannot be read (${(error as NodeJS.ErrnoException).code})`);
    }
    if (!bytes) throw unusable('is not a regular file of at most 1 MiB');
    const text = bytes.toString().trim();
    if (!this.format.pattern.test(text)) throw unusable(text ? `is not ${this.format.name}` : 'is empty');
    return text;
  }
}
