import type { Budget } from '../../model/budget.js';
import { invalidField } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { USER_AGENT } from '../../model/headers.js';
import { sizeOfBody, stringifyInPieces, type TextBody } from '../../model/json/stringify.js';
import type { TaskPushNotificationConfig } from '../../model/requests.js';
import type { StreamResponse } from '../../model/task.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { causeCodeOf } from '../logging/reasons.js';
import { PostQueue } from './queue.js';

const TIMEOUT_MS = 10_000;
const MAX_FIELD_CHARS = 8192;

/** A caller's webhook, with the version whose dialect it is to be posted. */
export interface WebhookRegistration {
  config: TaskPushNotificationConfig;
  version: ProtocolVersion;
}

export interface WebhookPost {
  url: URL;
  headers: HeaderMap;
  body: TextBody;
  signal: AbortSignal | undefined;
  timeoutMs: number;
  /** The operator has named its host, so it may be internal. */
  isAllowed: boolean;
}

/** A platform's way to post to webhooks. */
export interface WebhookClient {
  /** Absent where names cannot be resolved. Only the hosts that the operator names are then posted to. */
  isInternal?(url: URL): Promise<boolean>;
  /** Resolves with the status. It follows no redirect, and rejects an internal address unless that is allowed. */
  post(post: WebhookPost): Promise<number>;
}

/** How a delivery went. With no status, the webhook was not reached. */
export interface Delivery {
  ok: boolean;
  status?: number;
  /** The system's code for why it was not reached. */
  cause?: string;
  durationMs: number;
}

/** An event as a webhook of one version gets it. */
export interface Notification {
  body: TextBody;
  bytes: number;
}

export function toNotification(version: ProtocolVersion, event: StreamResponse): Notification {
  const body = stringifyInPieces(servingOf(version).jsonRpc.codec.writers.event(event, {}));
  return { body, bytes: sizeOfBody(body) };
}

/** Servers that share a budget share their sockets to webhooks too. */
const queues = new WeakMap<Budget, PostQueue>();

/** Posts to addresses that callers name, and so never to this network's own unless its operator allows them. */
export class WebhookSender {
  readonly #allowed: Set<string>;

  /** Each of `allowHosts` is a host name or an address, with a port or for any. */
  constructor(
    private readonly client: WebhookClient,
    readonly budget: Budget,
    private readonly endsWithRequest: boolean,
    allowHosts: readonly string[] = [],
  ) {
    const isBareIpv6 = (host: string) => /^[^[].*:.*:|^::/.test(host);
    this.#allowed = new Set(allowHosts.map((host) => (isBareIpv6(host) ? `[${host}]` : host).toLowerCase()));
  }

  /** Where each post gets its turn. */
  get queue(): PostQueue {
    const queue = queues.get(this.budget) ?? new PostQueue(this.budget);
    // A request that the runtime ends unannounced would never give its turn back.
    if (!this.endsWithRequest) queues.set(this.budget, queue);
    return queue;
  }

  /** False where no address could be checked, and none is allowed. */
  get canPost(): boolean {
    return this.client.isInternal !== undefined || this.#allowed.size > 0;
  }

  /** Throws invalid params for a config that could not, or may not, be delivered to. `path` leads its field names. */
  async check({ url, token, authentication }: TaskPushNotificationConfig, path = ''): Promise<void> {
    const headerValues = {
      token,
      'authentication.scheme': authentication?.scheme,
      'authentication.credentials': authentication?.credentials,
    };
    for (const [name, value = ''] of Object.entries(headerValues)) {
      if (!/^[ -~]*$/.test(value) || value.length > MAX_FIELD_CHARS)
        throw invalidField(path + name, `must be printable ASCII, at most ${MAX_FIELD_CHARS} characters`);
    }
    const target = url.length <= MAX_FIELD_CHARS && URL.canParse(url) ? new URL(url) : undefined;
    if (!target || !/^https?:$/.test(target.protocol)) throw invalidField(`${path}url`, 'must be an http or https URL');
    if (target.username || target.password)
      throw invalidField(`${path}url`, 'must not hold credentials: put them in authentication');
    if (this.#isAllowed(target)) return;
    if (!this.client.isInternal)
      throw invalidField(
        `${path}url`,
        'is not on an allowed host. This server cannot check addresses, so it posts only to those in allowWebhookHosts',
      );
    if (await this.client.isInternal(target)) {
      throw invalidField(
        `${path}url`,
        'is a loopback, private or link-local address. The operator can allow it with --allow-webhook-host',
      );
    }
  }

  /** Posts at once, so it needs a turn from `queue`. It does not follow redirects, and never rejects. */
  async post(
    { url, token, authentication }: TaskPushNotificationConfig,
    { body }: Notification,
    signal?: AbortSignal,
  ): Promise<Delivery> {
    const target = new URL(url);
    const isAllowed = this.#isAllowed(target);
    if (!isAllowed && !this.client.isInternal) return { ok: false, durationMs: 0 };
    const began = performance.now();
    const headers = {
      'content-type': 'application/json',
      'user-agent': USER_AGENT,
      // The SDKs do not agree on this header's name.
      // https://github.com/a2aproject/a2a-go/blob/v2.3.1/a2asrv/push/sender.go#L30
      'x-a2a-notification-token': token,
      'a2a-notification-token': token,
      authorization:
        authentication?.credentials && `${authentication.scheme || 'Bearer'} ${authentication.credentials}`,
    };
    try {
      const status = await this.client.post({ url: target, headers, body, signal, timeoutMs: TIMEOUT_MS, isAllowed });
      return { ok: status >= 200 && status <= 299, status, durationMs: performance.now() - began };
    } catch (error) {
      return { ok: false, cause: causeCodeOf(error), durationMs: performance.now() - began };
    }
  }

  #isAllowed({ protocol, hostname, port }: URL): boolean {
    return (
      this.#allowed.has(hostname) || this.#allowed.has(`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`)
    );
  }
}

export function isWorthRetrying({ ok, status }: Delivery): boolean {
  return !ok && (status === undefined || status >= 500 || status === 408 || status === 429);
}

export function whyNotDelivered({ status }: Delivery): string {
  return status === undefined ? 'The webhook could not be reached' : 'The webhook did not take the notification';
}
