import type { Call, CallOptions, Interceptor } from '../model/call.js';
import { isSend } from '../model/call.js';
import { A2aError, CALLER_LEFT, invalidField, ownError } from '../model/errors.js';
import { getHeader } from '../model/headers.js';
import { isLoopback } from '../model/hosts.js';
import { parseJson } from '../model/json/parse.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isObject } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import { TaskReducer } from '../model/reducer.js';
import type { TaskPushNotificationConfig, TenantRequest } from '../model/requests.js';
import { isTerminal, type StreamResponse, type Task } from '../model/task.js';
import type { WebhookPolicy } from '../pipeline/webhooks/interceptor.js';
import type { Delivery, WebhookRegistration } from '../pipeline/webhooks/sender.js';
import { isWorthRetrying, toNotification, type WebhookSender, whyNotDelivered } from '../pipeline/webhooks/sender.js';
import type { RelayedPost, WebhookOutcome } from '../server/index.js';
import { RELAY_PATH } from '../server/index.js';
import type { Codec } from '../wire/codec.js';
import { read } from '../wire/read/object.js';
import { servingOf } from '../wire/serving.js';
import { requireVersion } from '../wire/versions.js';
import { postsWholeTask, toWebhookEvent } from '../wire/webhook.js';
import { BudgetedFetcher, isOverloaded } from './budgeted-fetcher.js';
import { PendingPosts } from './pending-posts.js';
import { recordNotification } from './task-index/notifications.js';
import { type SentMessage, subjectOf, type TaskIndex } from './task-index/task-index.js';
import type { UpstreamState } from './upstream.js';
import type { Upstreams } from './upstreams.js';

/**
 * All that a delivery needs. It is encrypted into the relay address that the agent holds, so the gateway stores
 * nothing.
 */
interface RelayRegistration {
  version: string;
  /** The caller's config, as its version writes it. */
  config: unknown;
  taskId?: string;
  tenant?: string;
  /** The caller's credentials, where a whole Task will have to be fetched. The agent has seen them already. */
  credentials?: Pick<CallOptions, 'headers' | 'query'>;
  /** Where the gateway keeps callers apart: whose it is, and the message that it came with. */
  owner?: Pick<SentMessage, 'scope'> & Partial<SentMessage>;
}

/** Encrypts text for one agent to hold. What was encrypted for another agent does not decrypt. */
export interface RelayCipher {
  encrypt(text: string): string;
  decrypt(ciphertext: string): string | undefined;
  /** Addresses end up in logs, so using one also takes this token, which only the agent is given. */
  tokenFor(ciphertext: string): string;
  isTokenFor(ciphertext: string, token: string): boolean;
}

export interface WebhookRelayOptions {
  cipher: RelayCipher;
  sender: WebhookSender;
  /** Where everyone reaches this agent on the gateway, if that is known. */
  publicUrl: string | undefined;
  /** Where this machine reaches it. */
  localUrl: string | undefined;
  onLoss(loss: Loss): void;
  onDelivery(outcome: WebhookOutcome): void;
}

/** Servers commonly refuse a longer request line. */
const MAX_ADDRESS_CHARS = 7500;
const RELAY_ADDRESS = new RegExp(`${RELAY_PATH}([\\w-]{60,})$`);

/** Relays an agent's notifications to its callers' webhooks, each in the protocol version that it was registered in. */
export class WebhookRelay implements WebhookPolicy {
  readonly trackDeletions: Interceptor;
  readonly #pending: PendingPosts;
  readonly #fetcher: BudgetedFetcher;

  constructor(
    private readonly upstreams: Upstreams,
    /** Only one that keeps callers apart. */
    private readonly index: TaskIndex | undefined,
    private readonly options: WebhookRelayOptions,
  ) {
    this.#pending = new PendingPosts(options.sender.queue);
    this.#fetcher = new BudgetedFetcher(options.sender.budget);
    this.trackDeletions = this.#pending.trackDeletions;
  }

  /** The address to give the agent, or nothing if it could reach none. A caller's `Host` must never decide this. */
  baseUrlFor(agent: UpstreamState | undefined): string | undefined {
    const { publicUrl, localUrl } = this.options;
    const agentUrl = agent?.wires.pick().url;
    if (!agentUrl || isLoopback(new URL(agentUrl).hostname)) return publicUrl ?? localUrl;
    return publicUrl && !isLoopback(new URL(publicUrl).hostname) ? publicUrl : undefined;
  }

  requireSupport(call: Call): void {
    const agent = this.upstreams.of(call.incoming?.headers).current;
    if (!agent?.discovery.card.capabilities.pushNotifications)
      throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'The agent does not support push notifications');
    if (!this.baseUrlFor(agent))
      throw new A2aError(
        'PUSH_NOTIFICATION_NOT_SUPPORTED',
        'The agent has no address at which it could reach this gateway with a notification. The gateway needs --public-url',
      );
  }

  /** The relay's address and token in place of the caller's. */
  wrap({ config, version }: WebhookRegistration, call: Call, path: string): TaskPushNotificationConfig {
    const { cipher } = this.options;
    const { id, taskId } = config;
    const { tenant } = call.request as TenantRequest;
    const { headers, query } = call;
    const registration: RelayRegistration = {
      version: version.id,
      config: servingOf(version).jsonRpc.codec.writers.pushConfig({ ...config, tenant }, {}),
      taskId,
      tenant,
      owner: this.#ownerOf(call),
    };
    const baseUrl = this.baseUrlFor(this.upstreams.of(call.incoming?.headers).current);
    const addressOf = (ciphertext: string) => baseUrl + RELAY_PATH + ciphertext;
    const withCredentials = postsWholeTask(version)
      ? cipher.encrypt(stringifyJson({ ...registration, credentials: { headers, query } }))
      : undefined;
    const ciphertext =
      withCredentials && addressOf(withCredentials).length <= MAX_ADDRESS_CHARS
        ? withCredentials
        : cipher.encrypt(stringifyJson(registration));
    if (addressOf(ciphertext).length > MAX_ADDRESS_CHARS)
      throw invalidField(`${path}url`, 'is too long, with its token and credentials, to be relayed');
    // The relay keeps the whole list of schemes, so that is no loss.
    call.incoming?.untranslatable?.delete('push-auth-schemes');
    return { tenant, taskId, id, url: addressOf(ciphertext), token: cipher.tokenFor(ciphertext) };
  }

  /** The caller's own config in place of the relay's. One that this gateway cannot open is not shown. */
  unwrap(held: TaskPushNotificationConfig, call: Call): TaskPushNotificationConfig | undefined {
    const ciphertext = RELAY_ADDRESS.exec(held.url)?.[1];
    if (!ciphertext) return held;
    const registration = this.#decrypt(ciphertext);
    // An agent may find a config by its id alone, whatever task is named.
    if (registration?.owner && this.index && registration.owner.scope !== this.#ownerOf(call)?.scope) return undefined;
    return (
      registration && {
        ...configOf(registration, registration.version === call.version),
        id: held.id,
        taskId: held.taskId,
      }
    );
  }

  /** Takes a notification from the agent. The status tells the agent how the delivery went. */
  readonly deliver = async (
    ciphertext: string,
    { headers, signal, expectedBytes, readJson, record }: RelayedPost,
  ): Promise<number> => {
    const token = getHeader(headers, 'x-a2a-notification-token') ?? getHeader(headers, 'a2a-notification-token') ?? '';
    const registration = this.options.cipher.isTokenFor(ciphertext, token) ? this.#decrypt(ciphertext) : undefined;
    if (!registration) throw this.#refusal(ciphertext, token);
    record.taskId = registration.taskId;

    const version = requireVersion(registration.version);
    const config = configOf(registration, false);
    const relaying = this.#pending.inTurn({ url: config.url, ciphertext, signal }, async (turn, post, onSending) => {
      // Until now the body has waited unread, at the agent.
      await turn.reserve(expectedBytes);
      post.signal.throwIfAborted();
      const event = await this.#readEvent(version.jsonRpc.codec, () => readJson(turn.reservation));
      const { taskId } = subjectOf(event);
      record.taskId ??= taskId;
      if (taskId !== undefined && taskId !== (registration.taskId ?? taskId))
        throw ownError('PERMISSION_DENIED', 'This relay address is for another task');
      // A direct reply has no task, and so means nothing to a webhook that gets tasks.
      if (postsWholeTask(version) && taskId === undefined) return 200;

      const notification = await turn.admit(async () => {
        const whole = await toWebhookEvent(version, event, () =>
          this.#wholeTask(taskId as string, event, registration, post.signal),
        );
        const { owner } = registration;
        return toNotification(
          version,
          owner && this.index ? await recordNotification(this.index, owner, whole) : whole,
        );
      });
      if (post.isDeleted) return 200;
      onSending();
      const delivery = await this.options.sender.post(config, notification);
      this.options.onDelivery(delivery.ok ? 'delivered' : 'dropped');
      record.webhookStatus = delivery.status;
      if (!delivery.ok)
        record.error = ownError('UNAVAILABLE', whyNotDelivered(delivery), { cause: { code: delivery.cause } });
      return statusFor(delivery);
    });
    return relaying.catch((error) => {
      this.options.onDelivery('dropped');
      if (signal.reason === CALLER_LEFT)
        record.error = ownError('UNAVAILABLE', 'The agent left before its post had a turn');
      throw error;
    });
  };

  /** The error does not say whether the address or the token is wrong. Only the log does. */
  #refusal(ciphertext: string, token: string): A2aError {
    const reason =
      this.options.cipher.decrypt(ciphertext) === undefined
        ? 'The relay address was not made with a secret that this gateway has'
        : `The relay address's token is ${token ? 'wrong' : 'missing'}`;
    return new A2aError('PERMISSION_DENIED', 'The relay address or its token is wrong', { diagnosis: { reason } });
  }

  async #readEvent(codec: Codec, readJson: () => Promise<unknown>): Promise<StreamResponse> {
    const { onLoss } = this.options;
    try {
      const json = await readJson();
      const keepUnknown = isObject(json) && codec.isOwnSpelling(json);
      return read(codec.readers.event, json, { fromAgent: true, keepUnknown, onLoss }, 'the body');
    } catch (error) {
      if (!(error instanceof A2aError) || error.diagnosis || error === CALLER_LEFT) throw error;
      const { code, message, details, httpStatus } = error;
      const diagnosis = { reason: "The agent's notification cannot be read" };
      throw new A2aError(code, message, { details, httpStatus, diagnosis });
    }
  }

  async #wholeTask(
    id: string,
    event: StreamResponse,
    registration: RelayRegistration,
    waiting: AbortSignal,
  ): Promise<Task> {
    const { statusUpdate, artifactUpdate, message } = event;
    try {
      const task = await this.#fetchTask(id, registration, waiting);
      // Some agents post an event before they have saved it.
      const isAhead =
        isTerminal(task.status.state) ||
        Date.parse(task.status.timestamp ?? '') >= Date.parse(statusUpdate?.status.timestamp ?? '');
      return statusUpdate && !isAhead ? { ...task, status: statusUpdate.status } : task;
    } catch (error) {
      if (isOverloaded(error) || error === waiting.reason) throw error;
      this.options.onLoss('webhook-task');
      const reducer = new TaskReducer({
        id,
        contextId: (statusUpdate ?? artifactUpdate ?? message)?.contextId,
        status: { state: 'TASK_STATE_WORKING' },
      });
      reducer.apply(event);
      return reducer.task;
    }
  }

  async #fetchTask(id: string, { credentials, tenant }: RelayRegistration, waiting: AbortSignal): Promise<Task> {
    const { remote } =
      this.upstreams.of(credentials?.headers).current ?? (await this.upstreams.fresh(credentials?.headers));
    return this.#fetcher.fetch(
      (incoming) => remote({ operation: 'getTask', request: { id, tenant }, headers: {}, ...credentials, incoming }),
      waiting,
    );
  }

  #ownerOf(call: Call): RelayRegistration['owner'] {
    const { messageId, contextId } = isSend(call) ? call.request.message : ({} as Partial<SentMessage>);
    return this.index && { scope: this.index.scopeOf(call.caller, undefined), messageId, contextId };
  }

  #decrypt(ciphertext: string): RelayRegistration | undefined {
    const text = this.options.cipher.decrypt(ciphertext);
    return text === undefined ? undefined : (parseJson(text) as RelayRegistration);
  }
}

function statusFor(delivery: Delivery): number {
  const { ok, status = 0 } = delivery;
  return ok ? 200 : isWorthRetrying(delivery) || status < 400 ? 502 : status;
}

function configOf({ version, config }: RelayRegistration, keepUnknown: boolean): TaskPushNotificationConfig {
  return read(requireVersion(version).jsonRpc.codec.readers.pushConfig, config, { keepUnknown });
}
