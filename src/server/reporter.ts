import type { CallOrigin } from '../model/call-record.js';
import type { TaskState } from '../model/task.js';
import type { TurnSpan } from '../model/tracing.js';
import type { CallLog, Failure } from '../pipeline/logging/call-log.js';
import { NOTIFICATION_DROPPED } from '../pipeline/logging/call-log.js';
import { bounded, originFields, roundedMs } from '../pipeline/logging/fields.js';
import type { Delivery } from '../pipeline/webhooks/sender.js';
import { whyNotDelivered } from '../pipeline/webhooks/sender.js';
import type { Counters, WebhookOutcome } from './counters.js';

/** Why a task failed, in this package's own words. */
export type TaskFailure = Pick<Failure, 'level' | 'reason' | 'thrown'>;

const FAILED_BY_AGENT: TaskFailure = { level: 'warn', reason: 'The agent ended the task as failed' };

/** Counts and logs what becomes of one agent's tasks and notifications, which may be long after their calls. */
export class AgentReporter {
  constructor(
    readonly path: string,
    private readonly settings: { callLog: CallLog; counters: Counters },
  ) {}

  /** A task has finished or paused in `state`. */
  taskSettled(taskId: string | undefined, state: TaskState, failure?: TaskFailure, turn?: TurnFacts): void {
    this.settings.counters.recordTask(this.path, state);
    if (state === 'TASK_STATE_FAILED') this.logTask('a task failed', taskId, failure ?? FAILED_BY_AGENT, turn);
  }

  logTask(message: string, taskId: string | undefined, failure: TaskFailure, turn: TurnFacts | undefined): void {
    this.settings.callLog.write({ ...failure, message, agent: this.path, operation: turn?.origin?.operation }, () => ({
      ...originFields(turn?.origin, turn?.span),
      taskId: bounded(taskId),
      durationMs: turn && roundedMs(performance.now() - turn.beganAt),
    }));
  }

  countPost(outcome: WebhookOutcome): void {
    this.settings.counters.recordWebhook(this.path, outcome);
  }

  /** `delivery` is the last attempt, or the exception that kept one from being made. */
  notificationDropped(taskId: string, delivery: Delivery | { thrown: unknown }, origin: CallOrigin | undefined): void {
    this.countPost('dropped');
    const about = { message: NOTIFICATION_DROPPED, agent: this.path, operation: 'notify' };
    const failure: Failure =
      'thrown' in delivery
        ? { ...about, level: 'error', reason: 'The notification could not be made', thrown: { value: delivery.thrown } }
        : {
            ...about,
            level: 'warn',
            reason: whyNotDelivered(delivery),
            statuses: { webhookStatus: delivery.status, cause: delivery.cause },
          };
    this.settings.callLog.write(failure, () => ({
      ...originFields(origin),
      taskId: bounded(taskId),
      durationMs: 'thrown' in delivery ? undefined : roundedMs(delivery.durationMs),
    }));
  }
}

export interface TurnFacts {
  readonly origin: CallOrigin | undefined;
  /** As `performance.now` counts. */
  readonly beganAt: number;
  readonly span?: TurnSpan | undefined;
}

/** One run of a hosted agent: its span, and the one line that is logged if it fails. */
export class TurnReport implements TurnFacts {
  readonly beganAt = performance.now();
  readonly span: TurnSpan | undefined;
  #failure: TaskFailure | undefined;
  #isEnded = false;

  constructor(
    private readonly reporter: AgentReporter,
    private readonly taskId: string,
    readonly origin: CallOrigin | undefined,
  ) {
    this.span = origin?.span?.startTurn(reporter.path, taskId);
  }

  /** Notes why the turn is being failed, for when it ends. */
  noteFailure(failure: TaskFailure): void {
    this.#failure ??= failure;
  }

  /** For a fault of the agent that comes too late to fail its task. */
  logLate(failure: TaskFailure): void {
    this.reporter.logTask('an agent failed after its turn', this.taskId, failure, this);
  }

  /** With no `state`, the turn did not get to save its end. Whatever then ends the task counts it. */
  end(state: TaskState | undefined, taskId = this.taskId): void {
    if (this.#isEnded) return;
    this.#isEnded = true;
    const failure = this.#failure ?? (state === 'TASK_STATE_FAILED' ? FAILED_BY_AGENT : undefined);
    this.span?.end(state, failure?.reason);
    if (state) this.reporter.taskSettled(taskId, state, failure, this);
    else if (failure?.thrown) this.logLate(failure);
  }
}
