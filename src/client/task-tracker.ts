import { sleep } from '../model/async.js';
import type { CallContext, Next } from '../model/call.js';
import { createCall } from '../model/call.js';
import { isTransient } from '../model/errors.js';
import type { Flow, Listener } from '../model/event-stream.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { SendMessageRequest } from '../model/requests.js';
import type { Step } from '../model/steps.js';
import { StepBuilder } from '../model/steps.js';
import { endsStream, isSettled, type StreamResponse, type Task } from '../model/task.js';

const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 2000;
/** With the waits between them, about ten seconds. */
const MAX_FAILURES = 9;

/** One message to a remote agent, followed until its task is settled, through cut streams. */
export class TaskTracker {
  /** The latest step. */
  latest: Step | undefined;
  readonly #steps: StepBuilder;
  #isOver = false;

  constructor(
    private readonly agent: Next,
    private readonly context: CallContext,
    private readonly emit: Listener<Step>,
    earlier: Task | undefined,
  ) {
    this.#steps = new StepBuilder(earlier);
  }

  /** `how` is the way to send: as a stream, or waiting for the outcome. */
  async follow(request: SendMessageRequest, how: 'stream' | 'wait'): Promise<void> {
    if (how === 'wait') {
      const call = createCall('sendMessage', request, this.context);
      call.onTaskId = this.context.onTaskId;
      return void (await this.#takeWhole(await this.agent(call)));
    }
    try {
      await this.agent(createCall('sendStreamingMessage', request, this.context, this.#take));
      // A 0.3 agent may end its stream and work on.
      this.#isOver ||= !this.latest?.task || isSettled(this.latest.task.status.state);
    } catch (error) {
      if (!(this.latest?.task && isTransient(error))) throw error;
    }
    await this.#untilSettled();
  }

  async #untilSettled(): Promise<void> {
    let canSubscribe = true;
    for (let failures = 0, quietRounds = 0; !this.#isOver && this.latest?.task; quietRounds++) {
      const before = this.latest;
      const { id } = before.task;
      await sleep(Math.min(FIRST_WAIT_MS * 2 ** quietRounds, MAX_WAIT_MS), { signal: this.context.signal });
      try {
        const onEvent = (event: StreamResponse) => (event.task ? this.#takeWhole(event) : this.#take(event));
        if (canSubscribe) return await this.agent(createCall('subscribeToTask', { id }, this.context, onEvent));
        const task = await this.agent(createCall('getTask', { id }, this.context));
        if (fingerprintOf(task) !== fingerprintOf(before.task)) await this.#takeWhole({ task });
        failures = 0;
      } catch (error) {
        if (this.latest.update && this.latest !== before) failures = 0;
        if (canSubscribe && !isTransient(error) && !this.context.signal?.aborted) canSubscribe = false;
        else if (!isTransient(error) || ++failures === MAX_FAILURES) throw error;
      }
      if (failures === 0 && this.latest !== before) quietRounds = -1;
    }
  }

  readonly #take = (event: StreamResponse): Flow => {
    this.latest = this.#steps.step(event);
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

function fingerprintOf({ status, artifacts = [] }: Task): string {
  return stringifyJson([status, artifacts]);
}
