import { A2aError } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import { type Logger, logException } from '../model/log.js';
import {
  endsStream,
  isTerminal,
  type Message,
  type StreamResponse,
  type TaskState,
  updatesFor,
} from '../model/task.js';
import { statusUpdate, type TaskIds } from '../runtime/outputs.js';
import { LAST, type MarkedLast } from '../wire/codec.js';
import { fromObject, type Sdk } from './objects.js';

interface Bus {
  publish(event: unknown): void;
  finished(): void;
}

interface RequestContext extends TaskIds {
  userMessage: Fields;
  task?: Fields;
}

export interface Executor {
  execute(context: RequestContext, bus: Bus): Promise<void>;
  cancelTask(taskId: string, bus: Bus): Promise<void>;
}

/** How long an executor that has returned without publishing anything may still begin to. */
const SILENCE_MS = 5000;

/** The executor, held to one contract that suits both majors' request handlers. */
export function evenedOut(executor: Executor, sdk: Sdk, log: Logger): Executor {
  const turns = new WeakMap<Bus, EvenTurn>();
  return {
    // It resolves when the turn ends, not when `execute` returns, because 1.x stops listening once it resolves.
    execute: (context, bus) =>
      new Promise((resolve) => {
        const turn = new EvenTurn(sdk, log, context, bus, resolve);
        turns.set(bus, turn);
        turn.run(executor);
      }),
    async cancelTask(taskId, bus) {
      const turn = turns.get(bus);
      await (turn ? turn.cancel(executor) : executor.cancelTask(taskId, bus));
    },
  };
}

class EvenTurn {
  /** The bus that the executor sees. */
  readonly #bus: Bus;
  #ids: TaskIds;
  #state: TaskState | undefined;
  #isOver = false;

  constructor(
    private readonly sdk: Sdk,
    private readonly log: Logger,
    private readonly context: RequestContext,
    private readonly realBus: Bus,
    private readonly onEnd: () => void,
  ) {
    this.#ids = { taskId: context.taskId, contextId: context.contextId };
    const own: Bus = {
      publish: (event) => this.#take(event),
      // A moment later, so that an exception on its way through a `finally` still fails the task.
      finished: () => void (this.#isOver || setImmediate(() => this.#end(true))),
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
      logException(this.log, error, this.#ids, 'the executor threw');
      return this.#fail();
    }
    if (this.#isOver || this.#state !== undefined) return;
    setTimeout(
      () => this.#isOver || this.#state !== undefined || this.#refuse('the executor returned and published nothing'),
      SILENCE_MS,
    ).unref();
  }

  async cancel(executor: Executor): Promise<void> {
    // 1.x asks the executor to cancel a paused task too, and waits for ever if it has nothing to say.
    const isPaused = this.#isOver;
    this.#isOver = false;
    try {
      await executor.cancelTask(this.#ids.taskId, this.#bus);
    } finally {
      if (isPaused && !(this.#state && isTerminal(this.#state)))
        this.#publish({ statusUpdate: statusUpdate(this.#ids, 'TASK_STATE_CANCELED') });
    }
  }

  /** It never throws, since an executor may publish from a timer, where that would end the process. */
  #take(published: unknown): void {
    if (this.#isOver) return;
    try {
      const event = fromObject('event', published, { fromAgent: true, streaming: true });
      if (event.statusUpdate && (published as MarkedLast)[LAST]) (event.statusUpdate as MarkedLast)[LAST] = true;
      this.#publish(event);
    } catch (error) {
      this.#refuse(
        `the executor published an invalid event: ${error instanceof A2aError ? error.message : 'it is not an object of the SDK'}`,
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
        : [{ statusUpdate: statusUpdate(this.#ids, 'TASK_STATE_COMPLETED', message) }])
        this.#publish(later);
      return;
    }
    if (this.#state === undefined && !task && !message) this.#lead();
    if (task) this.#ids = { taskId: task.id, contextId: task.contextId ?? this.#ids.contextId };

    this.#state = (task ?? update)?.status.state ?? this.#state;
    this.realBus.publish(this.sdk.toAgentEvent(event));
    const isFinal = update && (endsStream(update.status.state) || (update as MarkedLast)[LAST]);
    // Each handler ends a turn by itself on these states, and must be told of any other end.
    if (message || isFinal || (task && isTerminal(task.status.state)))
      this.#end(!update || !endsStream(update.status.state));
  }

  #lead(): void {
    const { task, userMessage } = this.context;
    const { taskId: id, contextId } = this.#ids;
    const earlier = task
      ? fromObject('task', task)
      : { id, contextId, history: [fromObject('message', userMessage) as Message] };
    this.#publish({ task: { ...earlier, status: statusUpdate(this.#ids, 'TASK_STATE_SUBMITTED').status } });
  }

  #refuse(reason: string): void {
    this.log.error(this.#ids, reason);
    this.#fail();
  }

  #fail(): void {
    if (!this.#isOver)
      this.#publish({ statusUpdate: statusUpdate(this.#ids, 'TASK_STATE_FAILED', 'The agent failed') });
  }

  #end(mustTellHandler: boolean): void {
    if (this.#isOver) return;
    this.#isOver = true;
    if (mustTellHandler) this.realBus.finished();
    this.onEnd();
  }
}
