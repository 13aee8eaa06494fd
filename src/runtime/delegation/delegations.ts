import {
  type AgentOutput,
  type Content,
  type MessageInput,
  type RunContext,
  toMessageInput,
} from '../../model/agent.js';
import { raceSignal } from '../../model/async.js';
import type { Delegate, DelegateOptions, Delegation, Delegator } from '../../model/delegation.js';
import { A2aError } from '../../model/errors.js';
import { canonicalJson } from '../../model/json/canonical.js';
import { copyJson } from '../../model/json.js';
import { hasContent } from '../../model/parts.js';
import type { Step } from '../../model/steps.js';
import { isPaused, isSettled, isTerminal, type Message } from '../../model/task.js';
import { Consultations } from './consultations.js';
import { Endings } from './endings.js';
import { ProgressTracker } from './progress.js';
import {
  contentOf,
  type DelegationRecord,
  type MessageContent,
  restoreProgress,
  storeProgress,
  UNKNOWN_KEY,
} from './records.js';
import type { DelegationScope } from './scope.js';

const OTHER_PATH =
  'This turn brings the answer for a delegate, but run made a new delegation before it reached that one. Choose the path by turn.state, since turn.text is now the answer. If the new delegation is meant, give it a key';
const MOVED =
  'Earlier in this task, an agent of the same name was delegated to at another address, so the work may be done already. If this delegation is a new one, give it a key';

/** One turn's delegations. Each is begun, continued or replayed, by what earlier turns recorded of it. */
export class Delegations implements Delegator {
  readonly endings = new Endings();
  readonly #consultations: Consultations;
  /** Those that this turn has reached. */
  readonly #trackers = new Map<DelegationRecord, ProgressTracker>();
  /** How many with no key it has made to each agent. */
  readonly #counts = new Map<string, number>();
  /** The one whose question this turn's message answers. */
  readonly #answered: DelegationRecord | undefined;

  /** `own` is what the agent's `run` was given. */
  constructor(
    private readonly scope: DelegationScope,
    private readonly own: RunContext,
  ) {
    this.#consultations = new Consultations(scope);
    const asked = scope.turn.earlier?.task.status.message?.messageId;
    this.#answered = asked ? scope.records.find(({ questionId }) => questionId === asked) : undefined;
  }

  delegate(remote: Delegate, turn: RunContext, options: DelegateOptions): Delegation {
    return this.#delegate(remote, turn, options, false);
  }

  async *run(remote: Delegate, turn: RunContext): AsyncGenerator<AgentOutput, void, undefined> {
    const outcome = yield* this.#delegate(remote, turn, {}, true);
    if (isTerminal(outcome.state) && outcome.state !== 'TASK_STATE_COMPLETED') throw this.endings.errorFor(outcome);
  }

  async consult(remote: Delegate, input: Content | MessageInput, signal: AbortSignal | undefined): Promise<Step> {
    return this.#consultations.consult(remote, toContent(input), signal);
  }

  lock(name: string): Promise<void> {
    return this.scope.lock(name);
  }

  /** Writes down what the next turn must know, as the task pauses. */
  beforePause(): void {
    const { task, opening, privateState } = this.scope.turn;
    for (const [record, tracker] of this.#trackers) record.progress = storeProgress(tracker.progress, task);
    if (this.#answered || this.#trackers.size === 0) return;
    const history = opening.history as Message[];
    const request = copyJson(contentOf(this.own.message));
    const isChanged = canonicalJson(request) !== canonicalJson(copyJson(contentOf(history.at(-1) as Message)));
    privateState.fields.request = isChanged ? request : history.length - 1;
  }

  async *#delegate(remote: Delegate, turn: RunContext, options: DelegateOptions, mayEndTask: boolean): Delegation {
    const { input, key } = checkOptions(options);
    const content = input === undefined ? undefined : toContent(input);
    const { scope } = this;
    const record = this.#recordFor(remote, key);
    const earlier = record.progress && restoreProgress(record.progress, scope.turn.opening);
    const tracker = new ProgressTracker(record, scope.turn.ids, earlier);
    this.#trackers.set(record, tracker);
    if (isTerminal(tracker.state)) return tracker.outcome;
    if (key === undefined && !earlier && scope.turn.earlier) await this.#refuseIfMoved(remote, record);

    const isAnswered = record === this.#answered;
    if (isAnswered || !isPaused(tracker.state)) {
      const metadata = options.metadata ?? (content ? undefined : turn.metadata);
      const message = isAnswered ? contentOf(turn.message) : earlier ? undefined : (content ?? this.#requestOf(turn));
      yield* this.#exchange(remote, record, tracker, message, metadata);
    } else {
      record.questionId = undefined;
    }
    if (isPaused(tracker.state)) yield* this.#ask(record, tracker);
    else if (tracker.state === 'TASK_STATE_COMPLETED') yield* this.#showLastMessage(record, tracker, mayEndTask);
    else this.endings.withdrawText(tracker.progress.artifacts);
    return tracker.outcome;
  }

  /** With no `message`, it follows a task that an earlier turn left running. */
  async *#exchange(
    remote: Delegate,
    record: DelegationRecord,
    tracker: ProgressTracker,
    message: MessageContent | undefined,
    metadata: object | undefined,
  ): AsyncGenerator<AgentOutput> {
    const { scope } = this;
    if (message && !record.taskId) record.contextId = (await scope.readLink(record)).contextId;
    const { exchange, signal, linked } = scope.open(remote, record);
    const steps = message ? exchange[record.taskId ? 'answer' : 'send'](message, metadata) : exchange.follow();
    tracker.state = 'TASK_STATE_WORKING';
    record.questionId = undefined;
    try {
      for await (const step of steps) {
        yield* tracker.take(step);
        // The delegate may keep its stream open, and go on when the credentials reach it another way.
        if (step.update?.statusUpdate?.status.state === 'TASK_STATE_AUTH_REQUIRED')
          yield this.#question(record, tracker);
        else if (record.questionId) yield* this.#withdrawQuestion(record);
      }
    } catch (error) {
      if (signal.aborted) throw signal.reason;
      if (!(error instanceof A2aError)) throw error;
      tracker.fail(error);
      await scope.unlinkIfRefused(record, error);
    } finally {
      if (!isSettled(tracker.state)) tracker.state = 'TASK_STATE_CANCELED';
      if (!isPaused(tracker.state)) scope.cancel(record);
    }
    await linked();
  }

  *#ask(record: DelegationRecord, tracker: ProgressTracker): Generator<AgentOutput> {
    const { turn } = this.scope;
    const isShown = () => record.questionId !== undefined && turn.task.status.message?.messageId === record.questionId;
    if (!isShown()) yield this.#question(record, tracker);
    if (!isShown()) return;
    // Unlike a request for input, one for credentials does not end a turn by itself. The empty output closes `run`.
    turn.pause();
    yield '';
  }

  #question(record: DelegationRecord, { state, message }: ProgressTracker): AgentOutput {
    record.questionId = crypto.randomUUID();
    const question = { parts: [{ text: 'More input is needed' }], ...message, messageId: record.questionId };
    return { statusUpdate: { status: { state, message: question } } };
  }

  *#withdrawQuestion(record: DelegationRecord): Generator<AgentOutput> {
    const isShown = this.scope.turn.task.status.message?.messageId === record.questionId;
    record.questionId = undefined;
    if (isShown) yield { statusUpdate: { status: { state: 'TASK_STATE_WORKING' } } };
  }

  /** A reply, or a message in place of artifacts, is the delegate's answer. Any other is a remark. */
  *#showLastMessage(
    { suffix }: DelegationRecord,
    tracker: ProgressTracker,
    mayEndTask: boolean,
  ): Generator<AgentOutput> {
    const { state, message, artifacts } = tracker.progress;
    if (!message) return;
    const isAnswer = tracker.isReply || !artifacts.some(({ parts }) => hasContent(parts));
    const output: AgentOutput = isAnswer
      ? { artifactUpdate: { artifact: { ...message, artifactId: `reply-${suffix}` }, lastChunk: true } }
      : { statusUpdate: { status: { state: 'TASK_STATE_WORKING', message } } };
    if (mayEndTask)
      this.endings.offer(output, tracker.isReply ? { message } : { statusUpdate: { status: { state, message } } });
    yield output;
  }

  #recordFor(remote: Delegate, given: string | undefined): DelegationRecord {
    const { scope } = this;
    const agent = scope.hash(remote.identity);
    const count = this.#counts.get(agent) ?? 0;
    if (given === undefined) this.#counts.set(agent, count + 1);
    const key = given === undefined ? `${agent} ${count}` : `key ${given}`;
    const record = scope.records.find((one) => one.key === key);
    if (record && this.#trackers.has(record))
      throw new TypeError(`Two delegations have the key ${JSON.stringify(given)}. Each needs its own`);
    if (record && record.agent !== agent)
      throw new TypeError(`Earlier in this task, the key ${JSON.stringify(given)} named a delegation to another agent`);
    if (record) return record;

    const unkeyed = this.#answered;
    if (unkeyed?.key !== UNKNOWN_KEY) {
      // This may be a finished delegation under another address, or the request on its way to the wrong agent.
      if (given === undefined && unkeyed && !this.#trackers.has(unkeyed)) throw new TypeError(OTHER_PATH);
      return scope.add(remote, key);
    }
    if (unkeyed.agent === scope.hash(remote.name)) return Object.assign(unkeyed, { key, agent, url: remote.url });
    // Version 0.1.0 stored only the delegation that paused. It got that far only if those before it completed.
    return Object.assign(scope.add(remote, key), { progress: { state: 'TASK_STATE_COMPLETED', artifacts: [] } });
  }

  /** An agent is known by its address. If that changed during a pause, a delegation with no key would run again. */
  async #refuseIfMoved(remote: Delegate, { agent }: DelegationRecord): Promise<void> {
    const found = await raceSignal(
      remote.connect().catch(() => undefined),
      this.scope.turn.signal,
    );
    const isSame = (one: DelegationRecord) =>
      one.cardName === found?.card.name && one.agent !== agent && one.key?.startsWith(one.agent);
    if (found && this.scope.records.some((one) => isSame(one) && !this.#trackers.has(one))) throw new TypeError(MOVED);
  }

  /** The caller's latest message that was not an answer to a delegate. */
  #requestOf({ message }: RunContext): MessageContent {
    if (!this.#answered || message !== this.own.message) return contentOf(message);
    const { opening, privateState } = this.scope.turn;
    const { request = 0 } = privateState.fields;
    return copyJson(typeof request === 'number' ? contentOf(opening.history?.[request] as Message) : request);
  }
}

function checkOptions(options: DelegateOptions): DelegateOptions {
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    throw new TypeError('The second argument of delegate must be its options, as in { input }');
  const unknown = Object.keys(options).find((name) => !['input', 'key', 'metadata'].includes(name));
  if (unknown)
    throw new TypeError(`delegate has no option ${JSON.stringify(unknown)}. It takes input, key and metadata`);
  if (options.key !== undefined && typeof options.key !== 'string') throw new TypeError('The key must be a string');
  return options;
}

function toContent(input: Content | MessageInput): MessageContent {
  const content = contentOf(toMessageInput(input) as MessageContent);
  if (
    !Array.isArray(content.parts) ||
    content.parts.length === 0 ||
    !content.parts.every((part) => part && typeof part === 'object')
  )
    throw new TypeError('The input must be text, a part, a list of those, or a message, with at least one part');
  return content;
}
