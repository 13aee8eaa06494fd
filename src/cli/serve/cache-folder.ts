import { mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';

const OTHERS_WRITE = 0o022;
const OTHERS_ANY = 0o077;
const STICKY = 0o1000;

/**
 * Where compiled modules are kept, or `false` if there is no safe place. jiti's own folder will not do: it is shared
 * between users, and with programs whose options give other code for the same file.
 */
export function cacheFolder(): string | false {
  try {
    // https://specifications.freedesktop.org/basedir/latest/
    const { XDG_CACHE_HOME: given = '' } = process.env;
    const folder = join(isAbsolute(given) ? given : join(homedir(), '.cache'), 'a2a-interop', 'modules');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const real = realpathSync(folder);
    return isPrivate(real) && real;
  } catch {
    return false;
  }
}

/** What is in the folder gets run, so nobody else may be able to write there, or to put another folder in its place. */
function isPrivate(folder: string): boolean {
  const user = process.geteuid?.();
  // Windows has no such modes, and keeps a home folder private by itself.
  if (user === undefined) return true;
  const own = statSync(folder);
  if (own.uid !== user || own.mode & OTHERS_ANY) return false;
  for (let path = folder; path !== dirname(path); path = dirname(path)) {
    const { uid, mode } = statSync(dirname(path));
    if ((uid !== user && uid !== 0) || (mode & OTHERS_WRITE && !(mode & STICKY))) return false;
  }
  return true;
}
