import { setBackgroundTimeout } from '../../model/async.js';
import { A2aError } from '../../model/errors.js';
import type { TaskIds } from '../../model/events.js';
import { LAST_EVENT, type MarkedLast, makeStatusUpdate, updatesFor } from '../../model/events.js';
import type { Fields } from '../../model/json.js';
import { endsStream, isTerminal, type Message, type StreamResponse, type TaskState } from '../../model/task.js';
import type { ServerSettings, TaskFailure, TurnReport } from '../../server/index.js';
import type { Sdk } from '../objects.js';

interface EventBus {
  publish(event: unknown): void;
  finished(): void;
}

interface ExecutorContext extends TaskIds {
  userMessage: Fields;
  task?: Fields;
  /** The SDK's context of the call. */
  context?: unknown;
}

export interface Executor {
  execute(context: ExecutorContext, bus: EventBus): Promise<void>;
  cancelTask(taskId: string, bus: EventBus): Promise<void>;
}

/** How long an executor that has returned without publishing anything may still begin to. */
const SILENCE_MS = 5000;

/** The executor, held to one contract that suits both majors' request handlers. */
export function normalizeExecutor(
  executor: Executor,
  sdk: Sdk,
  settings: ServerSettings,
  reportOn: (context: ExecutorContext) => TurnReport,
): Executor {
  const turns = new WeakMap<EventBus, ExecutorTurn>();
  return {
    // It resolves when the turn ends, not when `execute` returns, because 1.x stops listening once it resolves.
    execute: (context, bus) =>
      new Promise((resolve) => {
        const report = reportOn(context);
        const turn = new ExecutorTurn(sdk, settings, context, bus, report, resolve);
        turns.set(bus, turn);
        if (report.span) report.span.run(() => turn.run(executor));
        else turn.run(executor);
      }),
    async cancelTask(taskId, bus) {
      const turn = turns.get(bus);
      await (turn ? turn.cancel(executor) : executor.cancelTask(taskId, bus));
    },
  };
}

class ExecutorTurn {
  /** The bus that the executor sees. */
  readonly #bus: EventBus;
  #ids: TaskIds;
  #state: TaskState | undefined;
  #isOver = false;

  constructor(
    private readonly sdk: Sdk,
    settings: ServerSettings,
    private readonly context: ExecutorContext,
    private readonly realBus: EventBus,
    private readonly report: TurnReport,
    private readonly onEnd: () => void,
  ) {
    this.#ids = { taskId: context.taskId, contextId: context.contextId };
    const own: EventBus = {
      publish: (event) => this.#take(event),
      // A moment later, so that an exception on its way through a `finally` still fails the task.
      finished: () => void (this.#isOver || settings.platform.setImmediate(() => this.#end(true))),
    };
    this.#bus = new Proxy(realBus, {
      get(target, key, proxy) {
        if (key === 'publish' || key === 'finished') return own[key];
        const member = Reflect.get(target, key);
        if (typeof member !== 'function') return member;
        return (...args: unknown[]) => {
          const result = member.apply(target, args);
          return result === target ? proxy : result;
        };
      },
    });
  }

  async run(executor: Executor): Promise<void> {
    try {
      await executor.execute(this.context, this.#bus);
    } catch (error) {
      return this.#fail({ level: 'error', reason: 'The executor threw', thrown: { value: error } });
    }
    if (this.#isOver || this.#state !== undefined) return;
    setBackgroundTimeout(
      () => this.#isOver || this.#state !== undefined || this.#refuse('The executor returned and published nothing'),
      SILENCE_MS,
    );
  }

  async cancel(executor: Executor): Promise<void> {
    // 1.x asks the executor to cancel a paused task too, and waits for ever if it has nothing to say.
    const isPaused = this.#isOver;
    this.#isOver = false;
    try {
      await executor.cancelTask(this.#ids.taskId, this.#bus);
    } finally {
      if (isPaused && !(this.#state && isTerminal(this.#state)))
        this.#publish({ statusUpdate: makeStatusUpdate(this.#ids, 'TASK_STATE_CANCELED') });
    }
  }

  /** It never throws, since an executor may publish from a timer, where that would end the process. */
  #take(published: unknown): void {
    if (this.#isOver) return;
    try {
      const event = this.sdk.fromObject('event', published, { fromAgent: true, streaming: true });
      if (event.statusUpdate && (published as MarkedLast)[LAST_EVENT])
        (event.statusUpdate as MarkedLast)[LAST_EVENT] = true;
      this.#publish(event);
    } catch (error) {
      this.#refuse(
        `The executor published an invalid event: ${error instanceof A2aError ? error.message : 'it is not an object of the SDK'}`,
      );
    }
  }

  #publish(event: StreamResponse): void {
    const { task, message, statusUpdate: update, artifactUpdate } = event;
    if (!task && !message && !update && !artifactUpdate)
      throw new A2aError('INVALID_AGENT_RESPONSE', 'it is not a task, a message or an update');
    if (this.#state !== undefined && (task || message)) {
      // 1.x refuses these once a task's stream has begun.
      for (const later of task
        ? updatesFor(task)
        : [{ statusUpdate: makeStatusUpdate(this.#ids, 'TASK_STATE_COMPLETED', message) }])
        this.#publish(later);
      return;
    }
    if (this.#state === undefined && !task && !message) this.#publishInitialTask();
    if (task) this.#ids = { taskId: task.id, contextId: task.contextId ?? this.#ids.contextId };

    this.#state = (task ?? update)?.status.state ?? this.#state;
    this.realBus.publish(this.sdk.toAgentEvent(event));
    const isFinal = update && (endsStream(update.status.state) || (update as MarkedLast)[LAST_EVENT]);
    // Each handler ends a turn by itself on these states, and must be told of any other end.
    if (message || isFinal || (task && isTerminal(task.status.state)))
      this.#end(!update || !endsStream(update.status.state));
  }

  #publishInitialTask(): void {
    const { task, userMessage } = this.context;
    const { taskId: id, contextId } = this.#ids;
    const earlier = task
      ? this.sdk.fromObject('task', task)
      : { id, contextId, history: [this.sdk.fromObject('message', userMessage) as Message] };
    this.#publish({ task: { ...earlier, status: makeStatusUpdate(this.#ids, 'TASK_STATE_SUBMITTED').status } });
  }

  #refuse(reason: string): void {
    this.#fail({ level: 'error', reason });
  }

  #fail(failure: TaskFailure): void {
    if (this.#isOver) {
      this.report.logLate(failure);
      return;
    }
    this.report.noteFailure(failure);
    this.#publish({ statusUpdate: makeStatusUpdate(this.#ids, 'TASK_STATE_FAILED', 'The agent failed') });
  }

  #end(mustTellHandler: boolean): void {
    if (this.#isOver) return;
    this.#isOver = true;
    // A turn that never had a task was a direct reply.
    this.report.end(this.#state ?? 'TASK_STATE_COMPLETED', this.#ids.taskId);
    if (mustTellHandler) this.realBus.finished();
    this.onEnd();
  }
}
