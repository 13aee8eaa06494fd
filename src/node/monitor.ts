import type { CallObserver } from '../model/call-record.js';
import { Health } from '../server/health/health.js';
import type { Router } from '../server/http/router.js';
import type { AgentsByPath } from '../server/served-agent.js';
import type { UsageStore } from '../stores/store.js';
import { UsageCounter } from './usage/counter.js';

/** What a listening server learns from its calls. It is made once, and so outlasts any change of agents. */
export class Monitor {
  readonly health = new Health();
  readonly usage: UsageCounter;

  /** `files` keeps the counts of a server that has a status page but no SQL store. */
  constructor(private readonly files: UsageStore | undefined) {
    this.usage = new UsageCounter(files);
  }

  /**
   * The observers that these agents need. A replica with no status page still counts calls, for the pages of the
   * others.
   */
  observersFor(agents: AgentsByPath): CallObserver[] {
    const all = [...agents.values()];
    return [
      ...(all.some(({ probe }) => probe) ? [this.health] : []),
      ...(this.files || all.some(({ usage }) => usage?.store) ? [this.usage] : []),
    ];
  }

  start(router: Router): void {
    if (router.settings.observers.includes(this.usage)) this.usage.start(router);
  }
}

export async function createMonitor(options: { adminPort?: number; usageFolder?: string }): Promise<Monitor> {
  const { adminPort, usageFolder = '.a2a-interop/usage' } = options;
  return new Monitor(adminPort === undefined ? undefined : (await import('./usage/files.js')).usageFiles(usageFolder));
}
