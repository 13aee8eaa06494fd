import { existsSync, readdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJiti } from 'jiti';
import type { Agent } from '../../model/agent.js';
import type { Authenticate } from '../../model/caller.js';

export interface AgentModule {
  /** Its name in a folder of agents. */
  name?: string;
  file: string;
  agent: Agent;
  authenticate?: Authenticate;
}

const MODULE = /\.m?[jt]s$/;
const NOT_AN_AGENT = /^[._]|\.(d|test|spec|config)\.m?[jt]s$/;

/** Loads a module, or each agent in a folder: `<name>.ts`, or `<name>/agent.ts`. Other modules there are helpers. */
export async function loadAgents(target: string): Promise<AgentModule[]> {
  const path = resolve(target);
  if (!existsSync(path)) throw new Error(`There is no file or folder ${target}`);
  const load = loader();
  if (!statSync(path).isDirectory()) {
    const loaded = await load(path);
    if (!loaded)
      throw new Error(`${target} must have an agent as its default export: export default { card, async *run() {} }`);
    return [loaded];
  }

  const modules: AgentModule[] = [];
  for (const entry of readdirSync(path)
    .sort()
    .filter((name) => !NOT_AN_AGENT.test(name))) {
    const candidates = MODULE.test(entry)
      ? [entry]
      : ['ts', 'mts', 'js', 'mjs'].map((ending) => join(entry, `agent.${ending}`));
    const file = candidates.map((name) => join(path, name)).find(existsSync);
    const loaded = file && (await load(file));
    if (!loaded) continue;
    const name = entry.replace(MODULE, '');
    if (modules.some((other) => other.name === name)) throw new Error(`Two agents in ${target} are named ${name}`);
    modules.push({ ...loaded, name });
  }
  if (modules.length === 0) throw new Error(`No module in ${target} has an agent as its default export`);
  return modules;
}

function loader() {
  // An agent's imports of this package get the one that is running, so the module needs no install of its own.
  const require = createRequire(import.meta.url);
  const entryPoints = Object.keys(require('a2a-interop/package.json').exports).map(
    (path) => `a2a-interop${path.slice(1)}`,
  );
  const jiti = createJiti(import.meta.url, {
    alias: Object.fromEntries(entryPoints.map((name) => [name, fileURLToPath(import.meta.resolve(name))])),
    interopDefault: false,
    nativeModules: ['a2a-interop'],
  });

  return async (file: string): Promise<AgentModule | undefined> => {
    const exported = await jiti
      .import<{ default?: Partial<Agent>; authenticate?: Authenticate }>(file)
      .catch((cause) => {
        throw new Error(`${file} cannot be loaded: ${String(cause?.message).replace(/\s+/g, ' ')}`, { cause });
      });
    const agent = exported.default;
    if (!agent?.run && !agent?.card) return undefined;
    const authenticate = exported.authenticate ?? agent.authenticate;
    if (authenticate !== undefined && typeof authenticate !== 'function')
      throw new Error(`The authenticate export of ${file} must be a function`);
    return { file, agent: agent as Agent, authenticate };
  };
}
