import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

const MODULE = /\.m?[jt]s$/;
const NOT_AN_AGENT = /^[._]|\.(d|test|spec|config)\.m?[jt]s$/;
const SOURCE = /\.([cm]?[jt]sx?|json)$/;
/** Bounds the search of a project that turns out to be a whole home folder. */
const MAX_ENTRIES = 5000;

/** The modules in a folder that may be agents: `<name>.ts`, or `<name>/agent.ts`. */
export function agentFilesIn(folder: string): { name: string; file: string }[] {
  return readdirSync(folder)
    .sort()
    .filter((entry) => !NOT_AN_AGENT.test(entry))
    .flatMap((entry) => {
      const candidates = MODULE.test(entry)
        ? [entry]
        : ['ts', 'mts', 'js', 'mjs'].map((ending) => join(entry, `agent.${ending}`));
      const file = candidates.map((name) => join(folder, name)).find(existsSync);
      return file ? [{ name: entry.replace(MODULE, ''), file }] : [];
    });
}

/** The file of this name in the closest folder above `path`. */
export function nearestFile(name: string, path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, name)) ? join(folder, name) : nearestFile(name, folder);
}

/** A tsconfig and the local ones that it extends. One that is only named in a comment does no harm. */
export function tsconfigChain(file: string, found = new Set<string>()): Set<string> {
  if (found.has(file) || !statSync(file, { throwIfNoEntry: false })?.isFile()) return found;
  found.add(file);
  for (const [list] of readFileSync(file, 'utf8').matchAll(/"extends"\s*:\s*(\[[^\]]*|"[^"]*")/g)) {
    for (const [, name = ''] of list.matchAll(/"(\.[^"]*)"/g))
      for (const base of [name, `${name}.json`]) tsconfigChain(resolve(dirname(file), base), found);
  }
  return found;
}

/** The source files under a folder, nearest first, without hidden ones and installed packages. */
export function sourcesUnder(root: string): string[] {
  const files: string[] = [];
  const folders = [root];
  let entries = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (++entries > MAX_ENTRIES) return files;
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
      else if (SOURCE.test(entry.name)) files.push(join(folder, entry.name));
    }
  }
  return files;
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // It has just been deleted, or is somebody else's.
    return [];
  }
}
