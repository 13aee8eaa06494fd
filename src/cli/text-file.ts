import { readFileSync } from 'node:fs';
import { UsageError } from './usage-error.js';

/** A file that a person has written, with `\n` for each line break. */
export function readTextFile(file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(
      `${file} ${code === 'ENOENT' ? 'does not exist' : code?.includes('ENCODING') ? 'is not UTF-8 text' : `cannot be read (${code})`}`,
    );
  }
}
