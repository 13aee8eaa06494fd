import { FETCH_PLATFORM } from '../bindings/http/fetch-client.js';
import type { ClientPlatform } from '../bindings/transport.js';
import type { MessageInput } from '../model/agent.js';
import {
  type Agent,
  type AgentCardInput,
  type AgentOutput,
  type Content,
  type RunContext,
  toMessageInput,
} from '../model/agent.js';
import { raceSignal, setBackgroundTimeout } from '../model/async.js';
import type { CallContext, Next } from '../model/call.js';
import { createCall } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import {
  type Delegate,
  type DelegateOptions,
  type Delegation,
  delegatorOf,
  registerDelegate,
} from '../model/delegation.js';
import { A2aError, hasCode } from '../model/errors.js';
import { EventStream, type Listener } from '../model/event-stream.js';
import { encodeFiles } from '../model/file-bytes.js';
import type { HeaderMap } from '../model/headers.js';
import { lowerCaseNames } from '../model/headers.js';
import { isObject, type JsonObject } from '../model/json.js';
import { secretMessageId } from '../model/message-id.js';
import type { Repair } from '../model/repair.js';
import type { SendMessageConfiguration } from '../model/requests.js';
import { answerOf, type Step } from '../model/steps.js';
import { isPaused, type Message, type Task } from '../model/task.js';
import { userInterceptors } from '../pipeline/compose.js';
import { bearerAuth, type TokenProvider, withToken } from './bearer-auth.js';
import type { ConnectOptions } from './connect.js';
import { clientPipeline, openWires } from './connect.js';
import { asWebUrl, type CardSource, discover } from './discovery.js';
import { noTaskToCancel, PendingSend } from './pending-send.js';
import { TaskTracker } from './task-tracker.js';

export interface RemoteAgentOptions extends ConnectOptions {
  /** A bearer token, or a function that gives one. */
  token?: string | TokenProvider;
  /** The URIs of the extensions to ask for. */
  extensions?: readonly string[];
  /** A conversation to continue. */
  contextId?: string;
}

export interface SendOptions {
  signal?: AbortSignal;
  /** A limit on the whole turn. Past it comes a `TIMEOUT` error, and the task goes on. */
  timeoutMs?: number;
  headers?: HeaderMap;
  /** Called for each thing that has to be mended in the agent's answer. */
  onRepair?(repair: Repair): void;
  metadata?: object;
  configuration?: Omit<SendMessageConfiguration, 'returnImmediately'>;
}

/** What to say: text, parts, or a message with any of its fields. */
export type Input = Content | MessageInput;

/** The last step of a turn, with its text: the question or reason if there is one, else the answer. */
export type Outcome = Step & { text: string };

/**
 * One conversation with an agent of any version. Nothing is fetched until the first call.
 * It is also an `Agent`, and as one it keeps each caller's conversation apart.
 */
export class RemoteA2aAgent implements Agent {
  /** A placeholder until the agent has been reached. */
  card: AgentCardInput;
  /** The conversation so far. Set it to `undefined` to start another. */
  contextId: string | undefined;
  /** The task of the latest turn. If it asked for input, the next message continues it. */
  task: Task | undefined;
  /** @internal */
  protected readonly platform: ClientPlatform = FETCH_PLATFORM;
  readonly #delegate: Delegate;
  /** The latest turn, until it has ended well, and the task from before it. */
  #pending: { send: PendingSend; before: Task | undefined } | undefined;
  #resolving: Promise<{ card: AgentCard; agent: Next }> | undefined;

  constructor(
    private readonly source: CardSource,
    private readonly options: RemoteAgentOptions = {},
  ) {
    const url = asWebUrl(source);
    const name = url
      ? url.host + url.pathname.replace(/\/$/, '')
      : String(isObject(source) && 'name' in source ? source.name : source);
    this.card = { name, description: 'A remote A2A agent' };
    this.contextId = options.contextId;
    this.#delegate = {
      name,
      identity: identityOf(source, name, options),
      url: url && !url.search && !url.username && Object.keys(options).length === 0 ? url.href : undefined,
      connect: () => this.#resolve(),
      stream: (message, metadata) =>
        new EventStream((emit, own) =>
          this.#turn(message, undefined, { metadata }, 'stream', emit, own).then(() => {}),
        ),
      get: async (id, signal) => (await this.#resolve()).agent(createCall('getTask', { id }, { signal })),
      cancel: (id) => this.cancel(id),
    };
    registerDelegate(this.#delegate);
  }

  /** Sends a message, and resolves when its task has finished or asks for something. */
  async send(input: Input, options: SendOptions = {}): Promise<Outcome> {
    const step = await this.#converse(input, options, 'wait', () => undefined, options.signal);
    return { ...step, text: answerOf(step) };
  }

  /** The same turn, step by step. Each step has the whole task as it stands. */
  stream(input: Input, options: SendOptions = {}): EventStream<Step> {
    return new EventStream(
      async (emit, signal) => void (await this.#converse(input, options, 'stream', emit, signal)),
      options.signal,
    );
  }

  /** Cancels a task: by default, that of the latest turn, even while that turn is under way. */
  async cancel(taskId?: string): Promise<Task> {
    const { send, before } = this.#pending ?? {};
    // After a failure, the program may have set `task` itself.
    const pending = taskId === undefined && (!send?.hasFailed || this.task === before) ? send : undefined;
    const id = taskId ?? this.task?.id;
    if (!pending && id === undefined) throw noTaskToCancel();
    const { agent } = await this.#resolve();
    const task = await (pending?.cancel(agent) ?? agent(createCall('cancelTask', { id: id as string }, {})));
    if (task.id === this.task?.id) this.task = task;
    return task;
  }

  /** The remote agent's own card. */
  async getCard(): Promise<AgentCard> {
    return (await this.#resolve()).card;
  }

  /**
   * Hands part of a hosted agent's task to this one. It shows the progress, passes a question up to the caller, and
   * returns the outcome, good or bad. On the task's later turns, it returns the same outcome without running again.
   *
   * @example
   * const { state, text } = yield* billing.delegate(turn, { input: 'Refund order 7', key: 'refund' });
   */
  delegate(turn: RunContext, options: DelegateOptions = {}): Delegation {
    return delegatorOf(turn).delegate(this.#delegate, turn, options);
  }

  /** Delegates the caller's request, and throws unless that succeeds. If nothing follows, the task ends as the delegate's did. */
  run(turn: RunContext): AsyncGenerator<AgentOutput, void, undefined> {
    return delegatorOf(turn).run(this.#delegate, turn);
  }

  /**
   * One message in this caller's conversation with the agent. It continues a task that waits there, and shows nothing.
   * @internal
   */
  async consult(turn: RunContext, input: Input, options: { signal?: AbortSignal } = {}): Promise<Outcome> {
    const step = await delegatorOf(turn).consult(this.#delegate, input, options.signal);
    return { ...step, text: answerOf(step) };
  }

  /** What a host of this agent can say of it. Its security and capabilities are the host's own. */
  async resolveCard(): Promise<AgentCardInput> {
    await this.#resolve();
    return this.card;
  }

  async #converse(
    input: Input,
    options: SendOptions,
    how: 'stream' | 'wait',
    emit: Listener<Step>,
    signal: AbortSignal | undefined,
  ): Promise<Step> {
    const given = toMessageInput(input);
    const { task } = this;
    const isWaiting = task && isPaused(task.status.state) && (task.contextId ?? this.contextId) === this.contextId;
    const paused =
      isWaiting && (given.taskId ?? task.id) === task.id && (given.contextId ?? this.contextId) === this.contextId
        ? task
        : undefined;
    const message = {
      messageId: secretMessageId(),
      role: 'ROLE_USER',
      taskId: paused?.id,
      contextId: given.taskId ? undefined : this.contextId,
      ...encodeFiles(given),
    } as Message;
    const earlier = paused && { ...paused, history: [...(paused.history ?? []), message] };

    const send = new PendingSend(message, lowerCaseNames(options.headers), how === 'stream');
    this.#pending = { send, before: task };

    const remember: Listener<Step> = (step) => {
      send.noteAnswer(step.task?.id);
      this.task = step.task;
      this.contextId = (step.task ?? step.message).contextId ?? this.contextId;
      return emit(step);
    };
    try {
      const last = await this.#turn(message, earlier, { ...options, onTaskId: send.noteTask }, how, remember, signal);
      if (this.#pending?.send === send) this.#pending = undefined;
      return last;
    } catch (error) {
      send.noteFailure(error);
      // A task that is gone or over cannot be continued, so the next message starts another.
      if (paused && hasCode(error, 'TASK_NOT_FOUND', 'UNSUPPORTED_OPERATION')) this.task = undefined;
      throw error;
    }
  }

  async #turn(
    message: Message,
    earlier: Task | undefined,
    options: SendOptions & Pick<CallContext, 'onTaskId'>,
    how: 'stream' | 'wait',
    emit: Listener<Step>,
    callerSignal: AbortSignal | undefined,
  ): Promise<Step> {
    const { timeoutMs, headers, metadata, configuration } = options;
    const signals = [
      callerSignal,
      this.options.signal,
      timeoutMs === undefined ? undefined : turnTimeout(timeoutMs),
    ].filter((signal) => signal !== undefined);
    const signal = signals.length > 1 ? AbortSignal.any(signals) : signals[0];
    try {
      const { agent } = await raceSignal(this.#resolve(), signal);
      const context = {
        signal,
        headers: lowerCaseNames(headers),
        extensions: this.options.extensions,
        onRepair: options.onRepair,
        onTaskId: options.onTaskId,
      };
      const tracker = new TaskTracker(agent, context, emit, earlier);
      await tracker.follow({ message, configuration, metadata: metadata as JsonObject }, how);
      return tracker.latest as Step;
    } catch (error) {
      throw signal?.aborted ? signal.reason : error;
    }
  }

  #resolve(): Promise<{ card: AgentCard; agent: Next }> {
    this.#resolving ??= this.#open().catch((error) => {
      this.#resolving = undefined;
      throw error;
    });
    return this.#resolving;
  }

  async #open() {
    const { source, options, platform } = this;
    const { token } = options;
    const interceptors = userInterceptors(options.interceptors);
    const provider = typeof token === 'string' ? () => token : token;
    const find = (authorization: string) =>
      discover(source, { ...options, headers: { ...options.headers, authorization } }, platform);
    const discovery = await (provider ? withToken(provider, find) : discover(source, options, platform));
    const wires = await openWires(source, discovery, options, platform);

    const {
      name,
      description,
      version,
      provider: organization,
      skills,
      defaultInputModes,
      defaultOutputModes,
    } = discovery.card;
    const openSkills = skills.map(({ securityRequirements: _, ...skill }) => skill);
    this.card = {
      name,
      description,
      version,
      provider: organization,
      skills: openSkills,
      defaultInputModes,
      defaultOutputModes,
    };
    return {
      card: discovery.card,
      agent: clientPipeline(wires, discovery, options, [...interceptors, provider && bearerAuth(provider)]),
    };
  }
}

function turnTimeout(ms: number): AbortSignal {
  const controller = new AbortController();
  setBackgroundTimeout(
    () => controller.abort(new A2aError('TIMEOUT', `The turn did not end within ${ms / 1000} s`)),
    ms,
  );
  return controller.signal;
}

/** Two agents may have the same name, and one address may serve several. */
function identityOf(source: CardSource, name: string, { endpoint, tenant }: RemoteAgentOptions): string {
  const { url, supportedInterfaces } = (isObject(source) ? source : {}) as Partial<AgentCard> & { url?: string };
  return JSON.stringify([name, asWebUrl(source)?.search, supportedInterfaces?.[0]?.url ?? url, endpoint, tenant]);
}
