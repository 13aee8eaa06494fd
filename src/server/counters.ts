import type { Logger } from '../model/log.js';
import type { Loss } from '../model/loss.js';
import type { Repair } from '../model/repair.js';

export type WebhookOutcome = 'delivered' | 'retried' | 'dropped';

/** What a server counts whether or not its metrics are served. */
export class Counters {
  readonly losses = new Map<Loss, number>();
  /** By the agent's path, then by kind. */
  readonly repairs = new Map<string, Map<Repair, number>>();
  /** By the agent's path, then by outcome. */
  readonly webhooks = new Map<string, Map<WebhookOutcome, number>>();

  constructor(private readonly log: Logger) {}

  readonly recordLoss = (loss: Loss): void => {
    const count = increment(this.losses, loss);
    if (isWorthLogging(count)) this.log.warn({ loss, count }, 'translation left something out');
  };

  recordRepair(agent: string, repair: Repair): void {
    const counts = this.repairs.get(agent) ?? new Map();
    this.repairs.set(agent, counts);
    const count = increment(counts, repair);
    if (isWorthLogging(count)) this.log.info({ agent, repair, count }, "the agent's answer was repaired");
  }

  recordWebhook(agentPath: string, outcome: WebhookOutcome): void {
    const outcomes = this.webhooks.get(agentPath) ?? new Map();
    this.webhooks.set(agentPath, outcomes);
    increment(outcomes, outcome);
  }
}

/** At 1, 10, 100 and so on, so that a busy server does not flood its log. */
function isWorthLogging(count: number): boolean {
  return Number.isInteger(Math.log10(count));
}

export function increment<Key>(counts: Map<Key, number>, key: Key): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}
