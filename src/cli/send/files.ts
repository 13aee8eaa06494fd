import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { lookup, mimes } from 'mrmime';
import { limitsFrom } from '../../model/limits.js';
import type { Part } from '../../model/task.js';
import { UsageError } from '../usage-error.js';

export function attach(path: string): Part {
  try {
    // Base64 adds a third.
    const maxBytes = (limitsFrom().maxBodyBytes / 4) * 3;
    if (statSync(path).size > maxBytes) throw new UsageError(`${path} is past the limit of ${maxBytes / 2 ** 20} MiB`);
    return {
      raw: readFileSync(path, 'base64'),
      filename: basename(path),
      mediaType: lookup(path) ?? 'application/octet-stream',
    };
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`${path} cannot be attached (${(error as NodeJS.ErrnoException).code})`);
  }
}

const MAX_NAME_CHARS = 60;

/** Saves a file in `folder` itself, whatever name the agent gave it, and over nothing that is there. Returns its path. */
export function save(folder: string, { filename = '', mediaType }: Part, bytes: Buffer): string {
  const plain = (filename.split(/[/\\]/).at(-1) ?? '')
    .replace(/[^\p{L}\p{M}\p{N} ._()+-]/gu, '_')
    .replace(/^[ .-]+|[ .]+$/g, '');
  const typeEnding = Object.keys(mimes).find((ending) => mimes[ending] === mediaType) ?? 'bin';
  const ending = plain ? extname(plain).slice(0, 12) : `.${typeEnding}`;
  const stem = [...basename(plain || 'file', extname(plain))].slice(0, MAX_NAME_CHARS).join('');
  mkdirSync(folder, { recursive: true });
  for (let copy = 1; ; copy++) {
    const path = join(folder, `${stem}${copy > 1 ? `-${copy}` : ''}${ending}`);
    try {
      // `wx` also refuses a link, which could lead out of the folder.
      writeFileSync(path, bytes, { flag: 'wx' });
      return path;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}
