import type { Agent, HistoryOptions, RunContext } from '../model/agent.js';
import type { Timer } from '../model/async.js';
import type { Reservation } from '../model/budget.js';
import type { TaskIds } from '../model/events.js';
import { makeStatusUpdate } from '../model/events.js';
import { sizeOf } from '../model/json/raw.js';
import { ANSWER_PREFIX, hasText, sizeOfParts } from '../model/parts.js';
import type { TaskReducer } from '../model/reducer.js';
import { endsStream, isPaused, type Message, type StreamResponse, type Task, type TaskState } from '../model/task.js';
import type { TaskFailure, TurnReport } from '../server/index.js';
import type { TaskKeys } from '../stores/store.js';
import { readConversation } from './conversation.js';
import { Delegations } from './delegation/delegations.js';
import { type DelegationHost, DelegationScope, mayHaveDelegations } from './delegation/scope.js';
import { Journal, type JournalListener } from './journal.js';
import { InvalidOutput, toEvent } from './outputs.js';
import { PrivateState } from './private-state.js';
import { reducerOf, type TaskRecord } from './records.js';
import type { RequestLifetime } from './request-lifetime.js';
import { UNLIMITED_LIFETIME } from './request-lifetime.js';
import { OutOfMemory, TurnMemory } from './turn-memory.js';

/** How long a new task is held back, in case the agent's whole answer is a lone message. */
const HOLD_MS = 50;
/** In a conversation, the artifacts of earlier turns than these come after those turns. */
const MAX_ORDERED_TURNS = 100;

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
  /** The number of the turn's first event. */
  readonly firstEvent: number;
  /** The number of its last, once that is known. */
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
  #memory: TurnMemory | undefined;
  readonly #isFollowUp: boolean;
  #controller: AbortController | undefined;
  /** Why the agent must stop, once it must. */
  #abortReason: string | undefined;
  #hold: Timer | undefined;
  #isOver = false;
  #hasOutput = false;
  /** The task has been held back as long as it may be. */
  #isReleased = false;
  /** The latest chunk of the answer, until one has been marked as its last. */
  #openChunk: StreamResponse | undefined;
  #lastArtifactId: string | undefined;
  /** Ends the id of the answer's artifact, if the turn has had one before it. */
  #answerSuffix = '';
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
    this.firstEvent = this.journal.count;
    this.privateState = new PrivateState(earlier?.privateState);
    if (earlier?.task.artifacts?.length) this.#noteArtifactsBefore(earlier.task);
  }

  #noteArtifactsBefore({ history = [], artifacts = [] }: Task): void {
    const count = artifacts.length;
    const { fields } = this.privateState;
    if (fields.artifactsBefore?.at(-1)?.[1] === count) return;
    fields.artifactsBefore = [...(fields.artifactsBefore ?? []).slice(-MAX_ORDERED_TURNS), [history.length, count]];
    this.#noteState();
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
    const hash = this.host.platform.hashLongText(JSON.stringify(['conversation', this.keys.scope, this.ids.contextId]));
    // Hex, since a file's name or a database's key may not tell capitals from small letters.
    return Array.from(atob(hash.replaceAll('-', '+').replaceAll('_', '/')).slice(0, 16), (char) =>
      char.charCodeAt(0).toString(16).padStart(2, '0'),
    ).join('');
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

  /** Whatever the agent does becomes the task's state. */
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
    else this.stop('The agent failed', failure);
  }

  async #run(agent: Agent, context: RunContext): Promise<void> {
    this.#hold = setTimeout(Turn.#release, HOLD_MS, this);
    let outputs: ReturnType<typeof iteratorOf>;
    try {
      const result = agent.run(context);
      outputs = iteratorOf(result);
      let step = outputs ? await outputs.next() : { done: true, value: await result };
      while (!step.done && !this.#isOver) {
        const full = this.#take(step.value);
        if (full) await full;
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

  /** Ends a turn that the agent has not, failing the task with `reason`. `failure` is for the log. */
  stop(reason: string, failure: TaskFailure): void {
    if (!this.#isOver) this.report?.blame(failure);
    else if (!this.#abortReason) this.report?.logLate(failure);
    this.#end('TASK_STATE_FAILED', reason);
    this.#abort(reason);
  }

  /** Ends a turn that has paused its task, and leaves the task so. */
  pause(): void {
    this.#finish();
  }

  /** The same, for an agent that is still running. */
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
    this.#close();
    this.lastEvent = this.reply = undefined;
    this.#abort(error ? 'The task store is unavailable' : 'The task was cancelled');
    this.#endDelegations(undefined);
    this.host.onEnd(this, true, error);
  }

  static #release(turn: Turn): void {
    turn.#isReleased = true;
    // A cancel from another process may have come while the turn was being claimed, with nobody yet to hear it.
    turn.journal.verify();
    if (!turn.#hasOutput && !turn.#isFollowUp) turn.#report('TASK_STATE_WORKING');
  }

  #take(output: unknown): Promise<void> | undefined {
    if (output === '') return undefined;
    const endings = this.#delegations?.endings;
    return endings ? this.#recordAll(endings.onOutput(output, () => this.task)) : this.#record(output);
  }

  #recordAll(outputs: Iterable<unknown>): Promise<void> | undefined {
    let full: Promise<void> | undefined;
    for (const output of outputs) if (!this.#isOver) full = this.#record(output);
    return full;
  }

  #record(output: unknown): Promise<void> | undefined {
    const event = typeof output === 'string' ? this.#chunk(output) : toEvent(output, this.ids, this.#lastArtifactId);
    const size = typeof output === 'string' ? output.length : sizeOfEvent(event);
    this.#memory?.add(event, size);
    if (!event.artifactUpdate) this.#noteState(event.statusUpdate?.status.state);
    if (event.message) return this.#answerWith(event.message);

    const state = event.statusUpdate?.status.state;
    if (state === undefined && this.task.status.state !== 'TASK_STATE_WORKING') this.#report('TASK_STATE_WORKING');
    if (state !== undefined && endsStream(state)) this.#markLastChunk();
    else if (typeof output !== 'string' && this.#openChunk) this.#splitAnswerAt(event);
    this.#hasOutput = true;
    this.#lastArtifactId = event.artifactUpdate?.artifact.artifactId ?? this.#lastArtifactId;
    this.journal.note(event, size);
    return state !== undefined && endsStream(state) ? this.#seal() : this.journal.saveSoon();
  }

  #chunk(text: string): StreamResponse {
    const { taskId, contextId } = this.ids;
    const parts = [{ text }];
    const artifactId = ANSWER_PREFIX + this.firstEvent + this.#answerSuffix;
    this.#openChunk = this.#openChunk
      ? { artifactUpdate: { taskId, contextId, artifact: { artifactId, parts }, append: true } }
      : { artifactUpdate: { taskId, contextId, artifact: { artifactId, name: 'answer', parts } } };
    return this.#openChunk;
  }

  /** Strings that follow the text of a delegate, or of a branch of `all`, must be read after it. */
  #splitAnswerAt({ artifactUpdate }: StreamResponse): void {
    if (!artifactUpdate || artifactUpdate.append || !hasText(artifactUpdate.artifact.parts)) return;
    if (!this.#delegations && !artifactUpdate.artifact.artifactId.startsWith(ANSWER_PREFIX)) return;
    this.#markLastChunk();
    this.#answerSuffix = `.${this.journal.count}`;
  }

  /** A chunk is never delayed to learn if it is the last. If it has gone out by then, an empty one follows it. */
  #markLastChunk(): void {
    if (!this.#openChunk) return;
    const isUnsaved = this.journal.isUnsaved(this.#openChunk);
    const last = isUnsaved ? this.#openChunk : this.#chunk('');
    Object.assign(last.artifactUpdate ?? {}, { lastChunk: true });
    if (!isUnsaved) this.journal.note(last);
    this.#openChunk = undefined;
  }

  #answerWith(message: Message): undefined {
    const isLone = !this.#isFollowUp && !this.#hasOutput;
    if (isLone && (this.senderWaits || !this.#isReleased)) {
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
    else if (this.journal.lastUnsaved && !this.#openChunk) this.#seal();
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
    if (error instanceof OutOfMemory) {
      const reason = "The task's output did not fit in the memory for calls in flight";
      this.stop('The server has no memory left for what the agent made', { level: 'error', reason });
    } else if (error instanceof InvalidOutput) {
      this.stop('The agent failed', { level: 'error', reason: `The agent yielded an invalid event: ${error.message}` });
    } else {
      this.stop('The agent failed', { level: 'error', reason: 'The agent threw', thrown: { value: error } });
    }
  }

  #report(state: TaskState): void {
    this.journal.note({ statusUpdate: makeStatusUpdate(this.ids, state) });
    this.journal.saveSoon();
  }

  #end(state: TaskState, content?: string | Message): void {
    if (this.#isOver) return;
    this.#markLastChunk();
    this.journal.note({ statusUpdate: makeStatusUpdate(this.ids, state, content) });
    this.#seal();
  }

  #seal(): undefined {
    this.#close();
    this.lastEvent = this.journal.count;
    this.journal.close();
  }

  #close(): void {
    this.#isOver = true;
    this.lifetime.run(() => clearTimeout(this.#hold));
  }

  #abort(reason: string): void {
    this.#abortReason ??= reason;
    const abort = () => this.#controller?.abort(new DOMException(reason, 'AbortError'));
    // The signal's listeners are the agent's code too.
    if (this.#controller) this.lifetime.run(() => this.#contain(abort));
  }
}

function iteratorOf(result: unknown): AsyncIterator<unknown> | Iterator<unknown> | undefined {
  if (typeof result !== 'object' || result === null) return undefined;
  const iterable = result as Partial<AsyncIterable<unknown> & Iterable<unknown>>;
  return iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]?.();
}

function sizeOfEvent({ artifactUpdate, statusUpdate, message }: StreamResponse): number {
  const content = artifactUpdate?.artifact ?? statusUpdate?.status.message ?? message;
  return sizeOfParts(content?.parts ?? []) + (sizeOf(content?.metadata) ?? 0);
}
