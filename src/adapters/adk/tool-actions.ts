import type { AdkEvent, AdkRunner } from './types.js';

// ADK merges the actions of a step's tools into one event. Only a plugin can see which of them set `skipSummarization`.
// https://github.com/google/adk-js/blob/main/core/src/agents/functions.ts

const PLUGIN_NAME = 'a2a-interop';

/** The actions of each tool call in a run, by the call's id. */
export type ToolActions = Map<string, AdkEvent['actions']>;

interface ToolContext {
  functionCallId: string;
  actions: AdkEvent['actions'];
  invocationContext: { abortSignal: AbortSignal };
}

/** By each run's signal. */
const runs = new WeakMap<AbortSignal, ToolActions>();

const hooks = {
  name: PLUGIN_NAME,
  beforeToolCallback({ toolContext }: { toolContext: ToolContext }): void {
    runs.get(toolContext.invocationContext.abortSignal)?.set(toolContext.functionCallId, toolContext.actions);
  },
};

/** ADK calls every hook of a plugin, and its `BasePlugin` cannot be imported here. */
const plugin = new Proxy(hooks, { get: (target, key) => Reflect.get(target, key) ?? (() => {}) });

/** The result fills up during the run that is given `signal`. */
export function watchToolActions({ pluginManager }: AdkRunner, signal: AbortSignal): ToolActions {
  if (!pluginManager?.getPlugin(PLUGIN_NAME)) pluginManager?.registerPlugin(plugin);
  const actions: ToolActions = new Map();
  runs.set(signal, actions);
  return actions;
}
