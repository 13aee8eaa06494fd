import type { Agent, HistoryOptions, RunContext } from '../model/agent.js';
import type { Timer } from '../model/async.js';
import type { Reservation } from '../model/budget.js';
import type { TaskIds } from '../model/events.js';
import { AGENT_FAILED, makeStatusUpdate } from '../model/events.js';
import type { TaskReducer } from '../model/reducer.js';
import { endsStream, isPaused, type Message, type StreamResponse, type Task, type TaskState } from '../model/task.js';
import type { TaskFailure, TurnReport } from '../server/index.js';
import type { TaskKeys } from '../stores/store.js';
import { AnswerChunks } from './answer-chunks.js';
import { conversationKeyOf, noteArtifactOrder, readConversation } from './conversation.js';
import { Delegations } from './delegation/delegations.js';
import { type DelegationHost, DelegationScope, mayHaveDelegations } from './delegation/scope.js';
import { Journal, type JournalListener } from './journal.js';
import { InvalidOutput, iteratorOf, toEvent } from './outputs.js';
import { PrivateState } from './private-state.js';
import { reducerOf, type TaskRecord } from './records.js';
import type { RequestLifetime } from './request-lifetime.js';
import { UNLIMITED_LIFETIME } from './request-lifetime.js';
import { OutOfMemory, sizeOfEvent, TurnMemory } from './turn-memory.js';

/** How long a new task is held back, in case the agent's whole answer is a lone message. */
const HOLD_MS = 50;

export interface TurnHost extends DelegationHost {
  onSaved(turn: Turn, events: StreamResponse[], after: number): void;
  /** The turn will save nothing more. `wasLost` if it did not get to save its own end. */
  onEnd(turn: Turn, wasLost: boolean, error?: unknown): void;
}

/** One run of the agent, from a message to the state that it leaves the task in. */
export class Turn implements JournalListener {
  readonly ids: TaskIds;
  readonly journal: Journal;
  readonly privateState: PrivateState;
  /** The task as the turn begins, for the sender's stream. */
  readonly opening: Task;
  /** The number of the turn's last event, once that is known. */
  lastEvent: number | undefined;
  /** The agent's whole answer, if that was a lone message. */
  reply: Message | undefined;
  /** The sender waits for the outcome, so a lone message is a direct reply however late it comes. */
  senderWaits = false;
  /** Whether the task may have webhooks. */
  mayNotify: boolean;
  /** The request that the turn runs in, from when it begins. */
  lifetime: RequestLifetime = UNLIMITED_LIFETIME;
  /** Set when it begins. */
  report: TurnReport | undefined;
  readonly #reducer: TaskReducer;
  readonly #answer: AnswerChunks;
  #memory: TurnMemory | undefined;
  readonly #isFollowUp: boolean;
  #controller: AbortController | undefined;
  /** Why the agent must stop, once it must. */
  #abortReason: string | undefined;
  #holdTimer: Timer | undefined;
  #isOver = false;
  #hasOutput = false;
  /** The task has been held back as long as it may be. */
  #isHoldOver = false;
  #lastArtifactId: string | undefined;
  #scope: DelegationScope | undefined;
  #delegations: Delegations | undefined;

  /** `earlier` is the task that `message` continues. */
  constructor(
    private readonly host: TurnHost,
    readonly keys: TaskKeys,
    message: Message & TaskIds,
    readonly earlier?: TaskRecord,
  ) {
    const { taskId, contextId } = message;
    this.ids = { taskId, contextId };
    this.#isFollowUp = this.mayNotify = earlier !== undefined;
    const update = makeStatusUpdate(this.ids, earlier ? 'TASK_STATE_WORKING' : 'TASK_STATE_SUBMITTED');
    const { status } = update;
    this.opening = earlier
      ? { ...earlier.task, status, history: [...(earlier.task.history ?? []), message] }
      : { id: taskId, contextId, status, history: [message] };
    this.#reducer = reducerOf(this.opening);
    this.journal = new Journal(host.store, host.platform, keys, this.#reducer, this, earlier);
    this.journal.note(earlier ? { statusUpdate: update } : { task: this.opening });
    this.#answer = new AnswerChunks(this.ids, this.journal.count);
    this.privateState = new PrivateState(earlier?.privateState);
    if (earlier?.task.artifacts?.length) {
      noteArtifactOrder(this.privateState.fields, earlier.task);
      this.#noteState();
    }
  }

  /** The private state as it is now goes with the next save. */
  #noteState(state = this.task.status.state): void {
    if (this.#delegations && isPaused(state)) this.#delegations.beforePause();
    this.journal.privateState = this.privateState.takeChange() ?? this.journal.privateState;
  }

  /** Saves the private state without waiting for an event. A task that is still held back takes it along. */
  saveState(): void {
    if (this.#isOver) return;
    this.#noteState();
    if (this.journal.saved > 0) this.journal.saveSoon();
  }

  delegationsFor(context: RunContext): Delegations {
    if (this.#isOver) throw new TypeError('The turn is over, so it cannot delegate');
    this.#scope ??= new DelegationScope(this, this.host);
    this.#delegations ??= new Delegations(this.#scope, context);
    return this.#delegations;
  }

  /** `state` is the one that the turn has saved as its last, if it got to. */
  #endDelegations(state: TaskState | undefined): void {
    if (!this.#scope && !mayHaveDelegations(this.earlier)) return;
    this.lifetime.run(() => {
      this.#scope ??= new DelegationScope(this, this.host);
      this.#scope.end(state);
    });
  }

  history(options?: HistoryOptions): Promise<Message[]> {
    const { keys, earlier } = this;
    return readConversation(
      { store: this.host.store, keys, earlier, reserve: (bytes) => this.#memory?.grow(bytes) },
      options,
    );
  }

  get conversationKey(): string {
    return conversationKeyOf(this.keys.scope, this.ids.contextId, this.host.platform.hashLongText);
  }

  /** The task as the turn has made it. */
  get task(): Task {
    return this.#reducer.task;
  }

  /** Made on demand, since most agents never look. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#abortReason) this.#abort(this.#abortReason);
    }
    return this.#controller.signal;
  }

  /** From now until `release`, the turn counts against the server's budget. */
  reserve(reservation: Reservation | undefined): void {
    this.#memory = reservation && new TurnMemory(reservation);
  }

  release(): void {
    this.lifetime.release();
    this.#memory?.release();
    this.#memory = undefined;
  }

  /** Runs the agent. Its outputs become the task's events, and an exception fails the task. */
  run(agent: Agent, context: RunContext): void {
    const run = () => this.#contain(() => this.#run(agent, context));
    if (this.report?.span) this.report.span.run(run);
    else run();
  }

  #contain(work: () => void): void {
    const { platform } = this.host;
    if (platform.contain) platform.contain(work, (error) => this.#crash(error));
    else work();
  }

  #crash(error: unknown): void {
    const reason = 'The agent threw where nothing could catch it';
    const failure: TaskFailure = { level: 'error', reason, thrown: { value: error } };
    if (this.#isOver) this.report?.logLate(failure);
    else this.stop(AGENT_FAILED, failure);
  }

  async #run(agent: Agent, context: RunContext): Promise<void> {
    this.#holdTimer = setTimeout(Turn.#endHold, HOLD_MS, this);
    let outputs: ReturnType<typeof iteratorOf>;
    try {
      const result = agent.run(context);
      outputs = iteratorOf(result);
      let step = outputs ? await outputs.next() : { done: true, value: await result };
      while (!step.done && !this.#isOver) {
        const backpressure = this.#take(step.value);
        if (backpressure) await backpressure;
        if (!this.#isOver) step = await (outputs as AsyncIterator<unknown>).next();
      }
      if (!step.done) await outputs?.return?.();
      else if (step.value !== undefined && !this.#isOver) this.#take(step.value);
      if (this.#delegations) this.#recordAll(this.#delegations.endings.onReturn());
      this.#finish();
    } catch (error) {
      this.#fail(error);
      // If it was an output that failed, the agent is still suspended, with its `finally` blocks yet to run.
      await Promise.resolve()
        .then(() => outputs?.return?.())
        .catch(() => {});
    }
  }

  /** Ends the turn before the agent has finished, and fails the task with `reason`. `failure` is for the log. */
  stop(reason: string, failure: TaskFailure): void {
    if (!this.#isOver) this.report?.noteFailure(failure);
    else if (!this.#abortReason) this.report?.logLate(failure);
    this.#end('TASK_STATE_FAILED', reason);
    this.#abort(reason);
  }

  /** Ends a turn that has paused its task, and leaves the task so. */
  pause(): void {
    this.#finish();
  }

  /** Like `pause`, and also aborts the agent, which is still running. */
  suspend(reason: string): void {
    this.pause();
    this.#abort(reason);
  }

  onSaved(events: StreamResponse[], after: number): void {
    this.host.onSaved(this, events, after);
    if (this.journal.saved !== this.lastEvent) return;
    this.#endDelegations(this.task.status.state);
    this.host.onEnd(this, false);
  }

  onLost(error?: unknown): void {
    this.#markOver();
    this.lastEvent = this.reply = undefined;
    this.#abort(error ? 'The task store is unavailable' : 'The task was cancelled');
    this.#endDelegations(undefined);
    this.host.onEnd(this, true, error);
  }

  static #endHold(turn: Turn): void {
    turn.#isHoldOver = true;
    // A cancel from another process may have come while the turn was being claimed, with nobody yet to hear it.
    turn.journal.verify();
    if (!turn.#hasOutput && !turn.#isFollowUp) turn.#saveStatus('TASK_STATE_WORKING');
  }

  #take(output: unknown): Promise<void> | undefined {
    if (output === '') return undefined;
    const endings = this.#delegations?.endings;
    return endings ? this.#recordAll(endings.onOutput(output, () => this.task)) : this.#record(output);
  }

  #recordAll(outputs: Iterable<unknown>): Promise<void> | undefined {
    let backpressure: Promise<void> | undefined;
    for (const output of outputs) if (!this.#isOver) backpressure = this.#record(output);
    return backpressure;
  }

  #record(output: unknown): Promise<void> | undefined {
    const event =
      typeof output === 'string' ? this.#answer.next(output) : toEvent(output, this.ids, this.#lastArtifactId);
    const size = typeof output === 'string' ? output.length : sizeOfEvent(event);
    this.#memory?.add(event, size);
    if (!event.artifactUpdate) this.#noteState(event.statusUpdate?.status.state);
    if (event.message) return this.#answerWith(event.message);

    const state = event.statusUpdate?.status.state;
    if (state === undefined && this.task.status.state !== 'TASK_STATE_WORKING') this.#saveStatus('TASK_STATE_WORKING');
    if (state !== undefined && endsStream(state)) this.#answer.close(this.journal);
    else if (typeof output !== 'string') this.#answer.splitAt(event, this.journal, this.#delegations !== undefined);
    this.#hasOutput = true;
    this.#lastArtifactId = event.artifactUpdate?.artifact.artifactId ?? this.#lastArtifactId;
    this.journal.note(event, size);
    return state !== undefined && endsStream(state) ? this.#saveLastEvents() : this.journal.saveSoon();
  }

  #answerWith(message: Message): undefined {
    const isLone = !this.#isFollowUp && !this.#hasOutput;
    if (isLone && (this.senderWaits || !this.#isHoldOver)) {
      const { taskId: _, ...reply } = message;
      this.reply = reply;
      // It is saved all the same, for the conversation's history and for a retry.
      this.journal.isReply = true;
    }
    this.#end('TASK_STATE_COMPLETED', message);
  }

  #finish(): void {
    const { status } = this.task;
    if (this.#isOver) return;
    this.#noteState();
    if (status.state !== 'TASK_STATE_AUTH_REQUIRED') this.#end('TASK_STATE_COMPLETED');
    // A turn ends on an event, so a request for credentials that has already gone out is repeated.
    else if (this.journal.lastUnsaved && !this.#answer.isOpen) this.#saveLastEvents();
    else this.#end(status.state, status.message);
  }

  #fail(error: unknown): void {
    if (this.#delegations && !this.#isOver) {
      try {
        this.#recordAll(this.#delegations.endings.onThrow(error));
        if (this.#isOver) return;
      } catch {
        // The task fails for the first reason.
      }
    }
    this.stop(...describeFailure(error));
  }

  #saveStatus(state: TaskState): void {
    this.journal.note({ statusUpdate: makeStatusUpdate(this.ids, state) });
    this.journal.saveSoon();
  }

  #end(state: TaskState, content?: string | Message): void {
    if (this.#isOver) return;
    this.#answer.close(this.journal);
    this.journal.note({ statusUpdate: makeStatusUpdate(this.ids, state, content) });
    this.#saveLastEvents();
  }

  #saveLastEvents(): undefined {
    this.#markOver();
    this.lastEvent = this.journal.count;
    this.journal.close();
  }

  #markOver(): void {
    this.#isOver = true;
    this.lifetime.run(() => clearTimeout(this.#holdTimer));
  }

  #abort(reason: string): void {
    this.#abortReason ??= reason;
    const abort = () => this.#controller?.abort(new DOMException(reason, 'AbortError'));
    // The signal's listeners are the agent's code too.
    if (this.#controller) this.lifetime.run(() => this.#contain(abort));
  }
}

/** For an error that ends a turn: what the caller is told, and what is logged. */
function describeFailure(error: unknown): [reason: string, failure: TaskFailure] {
  if (error instanceof OutOfMemory) {
    const reason = "The task's output did not fit in the memory for calls in flight";
    return ['The server has no memory left for what the agent made', { level: 'error', reason }];
  }
  if (error instanceof InvalidOutput)
    return [AGENT_FAILED, { level: 'error', reason: `The agent yielded an invalid event: ${error.message}` }];
  return [AGENT_FAILED, { level: 'error', reason: 'The agent threw', thrown: { value: error } }];
}
