import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Agent } from '../../model/agent.js';
import type { Authenticate } from '../../model/caller.js';
import { moduleLoader } from './module-loader.js';
import { agentFilesIn } from './project-files.js';

export interface AgentModule {
  /** Its name in a folder of agents. */
  name?: string;
  file: string;
  agent: Agent;
  authenticate?: Authenticate;
}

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
  for (const { name, file } of agentFilesIn(path)) {
    const loaded = await load(file);
    if (!loaded) continue;
    if (modules.some((other) => other.name === name)) throw new Error(`Two agents in ${target} are named ${name}`);
    modules.push({ ...loaded, name });
  }
  if (modules.length === 0) throw new Error(`No module in ${target} has an agent as its default export`);
  return modules;
}

function loader() {
  const importModule = moduleLoader();
  return async (file: string): Promise<AgentModule | undefined> => {
    const exported = await importModule<{ default?: Partial<Agent>; authenticate?: Authenticate }>(file).catch(
      (cause) => {
        throw new Error(`${file} cannot be loaded: ${String(cause?.message).replace(/\s+/g, ' ')}`, { cause });
      },
    );
    const agent = exported.default;
    if (!agent?.run && !agent?.card) return undefined;
    const authenticate = exported.authenticate ?? agent.authenticate;
    if (authenticate !== undefined && typeof authenticate !== 'function')
      throw new Error(`The authenticate export of ${file} must be a function`);
    return { file, agent: agent as Agent, authenticate };
  };
}
