import { raceSignal, setBackgroundTimeout, sleep } from '../../model/async.js';
import type { Delegate } from '../../model/delegation.js';
import { A2aError, isFinalAnswer } from '../../model/errors.js';
import { EventStream, type Listener } from '../../model/event-stream.js';
import type { Step } from '../../model/steps.js';
import { isPaused, isSettled, isTerminal, type Message } from '../../model/task.js';
import type { DelegationRecord, MessageContent } from './records.js';

/** How long a delegate that is no longer wanted has to name its task, without which it cannot be cancelled. */
const ID_WAIT_MS = 30_000;
const POLL_MS = 500;

export interface ExchangeHost {
  /** The record has changed. */
  onChange(): void;
  /** The reader left before the delegate named its task. `named` settles when it has, or never will. */
  onLeftEarly(named: Promise<unknown>): void;
}

/** One message to a delegate and the steps that follow it, with the record kept up to date. */
export class Exchange {
  /** Whether the delegate has answered anything. */
  hasBegun = false;

  constructor(
    private readonly remote: Delegate,
    private readonly record: DelegationRecord,
    private readonly signal: AbortSignal,
    private readonly host: ExchangeHost,
  ) {}

  /** It continues the record's task, if there is one. */
  send(content: MessageContent, metadata: object | undefined): EventStream<Step> {
    return new EventStream((emit, left) => this.#send(content, metadata, emit, left as AbortSignal), this.signal);
  }

  /** Answers the record's question. A delegate that got its credentials another way has gone on, and is followed. */
  async *answer(content: MessageContent, metadata: object | undefined): AsyncGenerator<Step> {
    try {
      yield* this.send(content, metadata);
    } catch (error) {
      if (this.hasBegun || !isFinalAnswer(error)) throw error;
      const task = await this.remote.get(this.record.taskId as string, this.signal).catch(() => undefined);
      if (!task || isPaused(task.status.state)) throw error;
      yield* this.follow();
    }
  }

  /** Follows the record's task, with no message. */
  async *follow(): AsyncGenerator<Step> {
    const { remote, record, signal } = this;
    if (!record.taskId) throw new A2aError('STREAM_CUT', 'The turn ended before the delegate had named its task');
    for (;;) {
      const task = await remote.get(record.taskId, signal);
      this.#note({ task });
      yield { task };
      if (isSettled(task.status.state)) return;
      await sleep(POLL_MS, { signal });
    }
  }

  async #send(content: MessageContent, metadata: object | undefined, emit: Listener<Step>, left: AbortSignal) {
    this.record.cardName = (await raceSignal(this.remote.connect(), left)).card.name;
    left.throwIfAborted();
    const { taskId, contextId } = this.record;
    const message: Message = { ...content, messageId: crypto.randomUUID(), role: 'ROLE_USER', taskId, contextId };
    const leaving = new AbortController();
    const listener: Listener<Step> = (step) => {
      this.#note(step);
      if (left.aborted) return 'stop';
      const flow = emit(step);
      // A message in the middle of a task is the last thing that its stream says.
      return step.update?.message ? 'stop' : flow;
    };
    const sending = this.remote.stream(message, metadata).pipe(listener, leaving.signal);
    left.addEventListener('abort', () => {
      if (this.record.taskId) return leaving.abort(left.reason);
      const timer = setBackgroundTimeout(() => leaving.abort(left.reason), ID_WAIT_MS);
      this.host.onLeftEarly(sending.catch(() => {}).then(() => clearTimeout(timer)));
    });
    try {
      await raceSignal(sending, left);
    } catch (error) {
      // An answer that could not be read may still say which task it was about.
      if (error instanceof A2aError && error.taskId && !this.record.taskId)
        Object.assign(this.record, { taskId: error.taskId, isOpen: true });
      throw error;
    }
  }

  #note({ task, message, update }: Step): void {
    const { record } = this;
    const isOpen = task !== undefined && !update?.message && !isTerminal(task.status.state);
    if (this.hasBegun && isOpen === record.isOpen) return;
    this.hasBegun = true;
    record.taskId = task?.id ?? record.taskId;
    record.contextId = (task ?? message).contextId || record.contextId;
    record.isOpen = isOpen;
    this.host.onChange();
  }
}
