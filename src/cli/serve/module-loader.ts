import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { createJiti, type Jiti, type JitiOptions } from 'jiti';
import { warn } from '../terminal.js';
import { cacheFolder } from './cache-folder.js';
import { nearestFile } from './project-files.js';
import { runnableTsconfig } from './tsconfig-paths.js';

/** Imports a module in TypeScript or JavaScript, with the `paths` of the nearest tsconfig.json above it. */
export function moduleLoader(): <Exports>(file: string) => Promise<Exports> {
  // An agent's imports of this package get the one that is running, so the module needs no install of its own.
  const require = createRequire(import.meta.url);
  const entryPoints = Object.keys(require('a2a-interop/package.json').exports).map(
    (path) => `a2a-interop${path.slice(1)}`,
  );
  const options: JitiOptions = {
    alias: Object.fromEntries(entryPoints.map((name) => [name, fileURLToPath(import.meta.resolve(name))])),
    interopDefault: false,
    nativeModules: ['a2a-interop'],
    fsCache: cacheFolder(),
  };

  function create(tsconfig: string | undefined): Jiti {
    try {
      return createJiti(import.meta.url, { ...options, tsconfigPaths: tsconfig ? runnableTsconfig(tsconfig) : false });
    } catch (error) {
      if (!tsconfig) throw error;
      // In production, the package that it extends is often not installed, and the agent may need no paths.
      warn(`The paths of ${tsconfig} are not used: ${(error as Error).message}`);
      return create(undefined);
    }
  }

  const loaders = new Map<string | undefined, Jiti>();
  return (file) => {
    const tsconfig = nearestFile('tsconfig.json', realpathSync(file));
    const jiti = loaders.get(tsconfig) ?? create(tsconfig);
    loaders.set(tsconfig, jiti);
    return jiti.import(file);
  };
}
