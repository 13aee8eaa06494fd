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
import { MAX_TIMER_MS, raceSignal, setBackgroundTimeout } from '../model/async.js';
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

/** The options of `new RemoteA2aAgent()`. */
export interface RemoteAgentOptions extends ConnectOptions {
  /** A bearer token to send with each request, or a function that returns one. Default: none. */
  token?: string | TokenProvider;
  /** The URIs of the A2A extensions to request with each message. Default: none. */
  extensions?: readonly string[];
  /** The id of an earlier conversation to continue. Default: a new conversation. */
  contextId?: string;
}

/** The options of one `send` or `stream`. */
export interface SendOptions {
  /** Stops waiting when it aborts. That does not cancel the task: call `cancel` for that. */
  signal?: AbortSignal;
  /** A limit on the whole turn. After it, the call throws `TIMEOUT` and the task keeps running. Default: none. */
  timeoutMs?: number;
  /** Extra HTTP headers for this turn. */
  headers?: HeaderMap;
  /** Called for each departure from the protocol that the client corrects in the agent's response. */
  onRepair?(repair: Repair): void;
  /** The request's `metadata`, which the agent receives beside the message. */
  metadata?: object;
  /** The request's A2A settings, such as `acceptedOutputModes` or a webhook. */
  configuration?: Omit<SendMessageConfiguration, 'returnImmediately'>;
}

/** What `send` and `stream` take: text, parts, or a message with any of its fields. */
export type Input = Content | MessageInput;

/**
 * What `send` resolves with: the final `task`, or a `message` if the agent replied without a task. `text` is the
 * agent's question or reason for failing if there is one, and otherwise its answer.
 */
export type Outcome = Step & { text: string };

/**
 * One conversation with a remote agent of either protocol version. It makes no request until the first call. It is also
 * an `Agent`, so it can be hosted or delegated to, and then it keeps each caller's conversation separate.
 *
 * @example
 * import { RemoteA2aAgent } from 'a2a-interop/client';
 *
 * const agent = new RemoteA2aAgent('https://agent.example.com', { token: 'my-token' });
 * const { text, task } = await agent.send('What is the weather?');
 * console.log(text);
 * if (task?.status.state === 'TASK_STATE_INPUT_REQUIRED') console.log((await agent.send('Lisbon')).text);
 */
export class RemoteA2aAgent implements Agent {
  /** The card to show if this agent is hosted. It is a placeholder until the remote agent has been reached. */
  card: AgentCardInput;
  /** The id of the current conversation. Set it to `undefined` to start a new one. */
  contextId: string | undefined;
  /** The task of the latest turn. If it is waiting for input, the next message continues it. */
  task: Task | undefined;
  /** @internal */
  protected readonly platform: ClientPlatform = FETCH_PLATFORM;
  readonly #delegate: Delegate;
  /** The latest turn, until it has ended well, and the task from before it. */
  #pending: { send: PendingSend; before: Task | undefined } | undefined;
  #resolving: Promise<{ card: AgentCard; agent: Next }> | undefined;

  /** `source` is the agent's URL, its card's URL, the path of a card file, or a card. */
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

  /**
   * Sends a message, and resolves when the agent has finished or asks for something. A failed task resolves too, so
   * check its state.
   */
  async send(input: Input, options: SendOptions = {}): Promise<Outcome> {
    const step = await this.#converse(input, options, 'wait', () => undefined, options.signal);
    return { ...step, text: answerOf(step) };
  }

  /**
   * Sends a message, and yields a step for each update. Each step has the whole task so far.
   *
   * @example
   * import { RemoteA2aAgent, textOf } from 'a2a-interop/client';
   *
   * const agent = new RemoteA2aAgent('https://agent.example.com');
   * for await (const { update } of agent.stream('Tell me a story')) {
   *   if (update?.artifactUpdate) console.log(textOf(update.artifactUpdate.artifact));
   * }
   */
  stream(input: Input, options: SendOptions = {}): EventStream<Step> {
    return new EventStream(
      async (emit, signal) => void (await this.#converse(input, options, 'stream', emit, signal)),
      options.signal,
    );
  }

  /** Cancels a task. Default: the task of the latest turn, even while that turn is in progress. */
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

  /** Resolves with the remote agent's own card, in the JSON of 1.0. */
  async getCard(): Promise<AgentCard> {
    return (await this.#resolve()).card;
  }

  /**
   * Hands part of a hosted agent's task to this agent. Use it with `yield*` inside `run`. It forwards progress and
   * questions to the caller, and returns the outcome, even a failure. On the task's later turns, it returns the same
   * outcome without calling again.
   *
   * @example
   * import { type Agent, failed, RemoteA2aAgent } from 'a2a-interop';
   *
   * const billing = new RemoteA2aAgent('https://billing.example.com');
   * export default {
   *   card: { name: 'Desk', description: 'Handles refunds' },
   *   async *run(turn) {
   *     const { state, text } = yield* billing.delegate(turn, { input: 'Refund order 7', key: 'refund' });
   *     yield state === 'TASK_STATE_COMPLETED' ? text : failed('The refund did not go through');
   *   },
   * } satisfies Agent;
   */
  delegate(turn: RunContext, options: DelegateOptions = {}): Delegation {
    return delegatorOf(turn).delegate(this.#delegate, turn, options);
  }

  /**
   * Delegates the caller's whole request, and throws unless that succeeds. If nothing is yielded afterwards, the task
   * ends as the remote task did.
   */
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

  /** Resolves with the card that a host of this agent should serve. The host adds its own security and capabilities. */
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

    this.card = cardForHosting(discovery.card);
    return {
      card: discovery.card,
      agent: clientPipeline(wires, discovery, options, [...interceptors, provider && bearerAuth(provider)]),
    };
  }
}

/** The part of a remote agent's card that a host of that agent may publish as its own. */
function cardForHosting(card: AgentCard): AgentCardInput {
  const { name, description, version, provider, defaultInputModes, defaultOutputModes } = card;
  const skills = card.skills.map(({ securityRequirements: _, ...skill }) => skill);
  return { name, description, version, provider, skills, defaultInputModes, defaultOutputModes };
}

function turnTimeout(ms: number): AbortSignal {
  const controller = new AbortController();
  setBackgroundTimeout(
    () => controller.abort(new A2aError('TIMEOUT', `The turn did not end within ${ms / 1000} s`)),
    Math.min(ms, MAX_TIMER_MS),
  );
  return controller.signal;
}

/** Two agents may have the same name, and one address may serve several. */
function identityOf(source: CardSource, name: string, { endpoint, tenant }: RemoteAgentOptions): string {
  const { url, supportedInterfaces } = (isObject(source) ? source : {}) as Partial<AgentCard> & { url?: string };
  return JSON.stringify([name, asWebUrl(source)?.search, supportedInterfaces?.[0]?.url ?? url, endpoint, tenant]);
}
