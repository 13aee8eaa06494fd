import type { Logger } from '../model/log.js';
import type { Loss } from '../model/loss.js';
import type { Repair } from '../model/repair.js';
import type { TaskState } from '../model/task.js';

export type WebhookOutcome = 'delivered' | 'retried' | 'dropped';
export type TaskOutcome = (typeof TASK_OUTCOMES)[keyof typeof TASK_OUTCOMES];

const TASK_OUTCOMES = {
  TASK_STATE_COMPLETED: 'completed',
  TASK_STATE_FAILED: 'failed',
  TASK_STATE_CANCELED: 'canceled',
  TASK_STATE_REJECTED: 'rejected',
  TASK_STATE_INPUT_REQUIRED: 'input-required',
  TASK_STATE_AUTH_REQUIRED: 'auth-required',
} as const;

/** What a server counts whether or not its metrics are served. */
export class Counters {
  readonly losses = new Map<Loss, number>();
  /** By the agent's path, then by kind. */
  readonly repairs = new Map<string, Map<Repair, number>>();
  /** By the agent's path, then by outcome. */
  readonly webhooks = new Map<string, Map<WebhookOutcome, number>>();
  /** By the agent's path, then by outcome. */
  readonly tasks = new Map<string, Map<TaskOutcome, number>>();

  constructor(private readonly log: Logger) {}

  readonly recordLoss = (loss: Loss): void => {
    const count = increment(this.losses, loss);
    if (isWorthLogging(count)) this.log.warn({ loss, count }, 'translation left something out');
  };

  recordRepair(agent: string, repair: Repair): void {
    const count = increment(countsOf(this.repairs, agent), repair);
    if (isWorthLogging(count)) this.log.info({ agent, repair, count }, "the agent's answer was repaired");
  }

  recordWebhook(agentPath: string, outcome: WebhookOutcome): void {
    increment(countsOf(this.webhooks, agentPath), outcome);
  }

  /** A state in which a task is still at work is not counted. */
  recordTask(agentPath: string, state: TaskState): void {
    const outcome = (TASK_OUTCOMES as Partial<Record<TaskState, TaskOutcome>>)[state];
    if (outcome) increment(countsOf(this.tasks, agentPath), outcome);
  }
}

function countsOf<Key>(byAgent: Map<string, Map<Key, number>>, agentPath: string): Map<Key, number> {
  let counts = byAgent.get(agentPath);
  if (!counts) {
    counts = new Map();
    byAgent.set(agentPath, counts);
  }
  return counts;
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
