import { setTimeout as delay } from 'node:timers/promises';
import { hasCode } from '../model/errors.js';
import type { Flow, Listener } from '../model/event-stream.js';
import { TaskReducer } from '../model/reducer.js';
import type { SendMessageRequest } from '../model/requests.js';
import type { CallContext, Dispatcher } from '../model/service.js';
import { endsStream, isSettled, type Message, type StreamResponse, type Task } from '../model/task.js';
import { stringifyJson } from '../wire/json.js';

/** The task after an update, or a lone message. With no `update`, the agent sent the whole task. */
export type Step =
  | { task: Task; update?: Omit<StreamResponse, 'task'>; message?: undefined }
  | { message: Message; task?: undefined; update?: undefined };

/** Folds events into steps. `earlier` is the task that the stream continues. */
export class Materialiser {
  #reducer: TaskReducer | undefined;

  /** `adopt` gives the form to keep of a task that has to be made up, because the stream did not begin with it. */
  constructor(
    earlier?: Task,
    private readonly adopt = (task: Task) => task,
  ) {
    this.#reducer = earlier && new TaskReducer(earlier);
  }

  step(event: StreamResponse): Step {
    const update = event.statusUpdate ?? event.artifactUpdate;
    const id = event.task?.id ?? update?.taskId ?? this.#reducer?.task.id;
    if (id === undefined) return { message: event.message as Message };
    if (this.#reducer?.task.id !== id)
      this.#reducer = new TaskReducer(
        this.adopt({ id, contextId: update?.contextId, status: { state: 'TASK_STATE_SUBMITTED' } }),
      );
    this.#reducer.apply(event);
    const task = this.#reducer.snapshot();
    return event.task ? { task } : { task, update: event };
  }
}

const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 2000;
/** With the waits between them, about ten seconds. */
const MAX_FAILURES = 9;

/** One message to a remote agent, followed until its task is settled, through cut streams and agents that cannot stream. */
export class Progress {
  /** The latest step. */
  latest: Step | undefined;
  readonly #materialiser: Materialiser;
  #isOver = false;

  constructor(
    private readonly agent: Dispatcher,
    private readonly context: CallContext,
    private readonly emit: Listener<Step>,
    earlier: Task | undefined,
  ) {
    this.#materialiser = new Materialiser(earlier);
  }

  /** `how` is the way to send: as a stream, waiting for the outcome, or at once and then polling. */
  async follow(request: SendMessageRequest, how: 'stream' | 'wait' | 'poll'): Promise<void> {
    let canStream = how === 'stream';
    if (canStream) {
      try {
        return await this.agent.stream('sendStreamingMessage', request, this.context).pipe(this.#take);
      } catch (error) {
        // A card may promise a stream that the agent then refuses, before running anything.
        canStream = this.latest !== undefined || !hasCode(error, 'UNSUPPORTED_OPERATION');
        if (canStream && !(this.latest?.task && isPassing(error))) throw error;
      }
    }
    if (!canStream) {
      // A follow-up that returned at once might show the last turn's pause, which would look like this one's.
      const returnImmediately = how !== 'wait' && request.message.taskId === undefined;
      const sent = returnImmediately
        ? { ...request, configuration: { ...request.configuration, returnImmediately } }
        : request;
      await this.#takeWhole(await this.agent.unary('sendMessage', sent, this.context));
    }
    await this.#untilSettled(canStream);
  }

  async #untilSettled(canSubscribe: boolean): Promise<void> {
    for (let failures = 0, quietRounds = 0; !this.#isOver && this.latest?.task; quietRounds++) {
      const before = this.latest;
      const { id } = before.task;
      await delay(Math.min(FIRST_WAIT_MS * 2 ** quietRounds, MAX_WAIT_MS), undefined, { signal: this.context.signal });
      try {
        if (canSubscribe)
          return await this.agent
            .stream('subscribeToTask', { id }, this.context)
            .pipe((event) => (event.task ? this.#takeWhole(event) : this.#take(event)));
        const task = await this.agent.unary('getTask', { id }, this.context);
        if (summaryOf(task) !== summaryOf(before.task)) await this.#takeWhole({ task });
        failures = 0;
      } catch (error) {
        if (this.latest.update && this.latest !== before) failures = 0;
        if (canSubscribe && !isPassing(error) && !this.context.signal?.aborted) canSubscribe = false;
        else if (!isPassing(error) || ++failures === MAX_FAILURES) throw error;
      }
      if (failures === 0 && this.latest !== before) quietRounds = -1;
    }
  }

  readonly #take = (event: StreamResponse): Flow => {
    this.latest = this.#materialiser.step(event);
    const flow = this.emit(this.latest);
    this.#isOver ||=
      flow === 'stop' || (event.statusUpdate !== undefined && endsStream(event.statusUpdate.status.state));
    return this.#isOver ? 'stop' : flow;
  };

  /** A task that was asked for, rather than streamed, is this turn's, so its state counts. */
  #takeWhole(event: StreamResponse): Flow {
    this.#isOver ||= !event.task || isSettled(event.task.status.state);
    return this.#take(event);
  }
}

function isPassing(error: unknown): boolean {
  return hasCode(error, 'STREAM_CUT', 'UNAVAILABLE', 'TIMEOUT', 'RATE_LIMITED');
}

function summaryOf({ status, artifacts = [] }: Task): string {
  return stringifyJson([status, artifacts]);
}
