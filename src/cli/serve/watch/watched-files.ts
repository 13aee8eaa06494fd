import { realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { agentFilesIn, nearestFile, sourcesUnder, tsconfigChain } from '../project-files.js';

/**
 * The files that one start of a server depends on. They are polled, which works alike for editors that save by
 * renaming, for files that do not exist yet, and in a container's mounts.
 */
export class WatchedFiles {
  readonly #stamps = new Map<string, string>();
  readonly #startedAt = Date.now();
  #watchesWholeProject = false;

  /** `target` is the absolute path of a module or a folder of them. */
  constructor(private readonly target: string) {
    for (const file of this.#search()) this.#stamps.set(file, stampOf(statOf(file)));
  }

  /** For files that the server has loaded. One that was saved since it started counts as changed. */
  add(files: Iterable<string>): void {
    for (const file of files) {
      if (this.#stamps.has(file)) continue;
      const stats = statOf(file);
      const isNewer = stats && stats.ctimeMs > this.#startedAt && stats.ctimeMs <= Date.now() + 1;
      this.#stamps.set(file, isNewer ? 'changed' : stampOf(stats));
    }
  }

  /** After a failure, the fix may be in any file of the project: a missing one, or package.json after an install. */
  watchWholeProject(): void {
    this.#watchesWholeProject = true;
    this.add(this.#search());
  }

  /** The files that have been changed, made or deleted since the last call. */
  takeChanges(): string[] {
    return [...new Set([...this.#stamps.keys(), ...this.#search()])].filter((file) => {
      const [before, now] = [this.#stamps.get(file), stampOf(statOf(file))];
      this.#stamps.set(file, now);
      return before !== now;
    });
  }

  #search(): string[] {
    const { target } = this;
    const isFolder = statOf(target)?.isDirectory();
    const found: string[] = [];
    try {
      const agents = isFolder ? agentFilesIn(target).map(({ file }) => file) : [target];
      found.push(...agents);
      if (this.#watchesWholeProject) {
        const inside = isFolder ? join(target, 'agent') : target;
        const marker = nearestFile('package.json', inside) ?? nearestFile('tsconfig.json', inside);
        found.push(...sourcesUnder(dirname(marker ?? inside)));
      }
      for (const tsconfig of new Set(agents.map((file) => nearestFile('tsconfig.json', realpathSync(file)))))
        if (tsconfig) found.push(...tsconfigChain(tsconfig));
    } catch {
      // A file went away during the search. Its stamp shows that.
    }
    return found;
  }
}

function statOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : 'missing';
}
