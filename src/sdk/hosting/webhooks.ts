import { sleep } from '../../model/async.js';
import { A2aError } from '../../model/errors.js';
import type { Fields } from '../../model/json.js';
import type { Logger } from '../../model/log.js';
import type { TaskPushNotificationConfig } from '../../model/requests.js';
import type { StreamResponse } from '../../model/task.js';
import type { WebhookPolicy } from '../../pipeline/webhooks/interceptor.js';
import type { WebhookRegistration } from '../../pipeline/webhooks/sender.js';
import { isWorthRetrying, type WebhookSender } from '../../pipeline/webhooks/sender.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { requireVersion } from '../../wire/versions.js';
import { toWebhookEvent } from '../../wire/webhook.js';
import type { Sdk } from '../objects.js';
import { unwrapEvent } from '../objects.js';

/** The SDK's store has no field for the version that a webhook was registered in, so that leads its token. */
export const versionInToken = {
  wrap: ({ config, version }) => ({ ...config, token: `${version.id} ${config.token ?? ''}` }),
  unwrap: (held) => readRegistration(held).config,
} satisfies Partial<WebhookPolicy>;

function readRegistration({ token: tagged = '', ...config }: TaskPushNotificationConfig): WebhookRegistration {
  const [, version = '', token] = /^(\S*) (.*)$/.exec(tagged) ?? [];
  return { config: token ? { ...config, token } : config, version: requireVersion(version) };
}

interface LoadsByTaskId {
  load(taskId: string, context: unknown): Promise<unknown>;
}

const RETRIES_MS = [250, 1000, 4000];

/** A push sender for either major that posts to each webhook in its own dialect, in order. */
export class DialectSender {
  readonly #queues = new Map<string, Promise<void>>();

  constructor(
    private readonly sdk: Sdk,
    private readonly configs: LoadsByTaskId,
    private readonly tasks: LoadsByTaskId,
    private readonly sender: WebhookSender,
    private readonly log: Logger,
  ) {}

  /** 0.3 gives the task, and 1.x the event. */
  async send(published: object, context: unknown): Promise<void> {
    const [{ id, taskId = id } = {}] = (
      'payload' in published ? Object.values(unwrapEvent(published) as Fields) : [published]
    ) as { id?: string; taskId?: string }[];
    const configs = ((taskId && (await this.configs.load(taskId, context))) || []) as unknown[];
    if (!taskId || configs.length === 0) return;
    const event = this.sdk.fromObject('event', published);
    for (const stored of configs) {
      const registration = readRegistration(this.sdk.fromObject('pushConfig', stored));
      const key = `${taskId} ${registration.config.id}`;
      const queue = (this.#queues.get(key) ?? Promise.resolve())
        .then(() => this.#post(registration, event, () => this.tasks.load(taskId, context)))
        .catch(() => this.log.warn({ taskId }, 'a webhook did not take a notification, which is dropped'))
        .finally(() => this.#queues.get(key) === queue && this.#queues.delete(key));
      this.#queues.set(key, queue);
    }
  }

  async #post(
    registration: WebhookRegistration,
    event: StreamResponse,
    loadTask: () => Promise<unknown>,
  ): Promise<void> {
    const posted = await toWebhookEvent(registration.version, event, async () =>
      this.sdk.fromObject('task', await loadTask()),
    );
    let delivery = await this.sender.post(registration, posted);
    for (const ms of RETRIES_MS) {
      if (!isWorthRetrying(delivery)) break;
      await sleep(ms, { background: true });
      delivery = await this.sender.post(registration, posted);
    }
    if (!delivery.ok) throw new Error('Not delivered');
  }
}

/** For a request handler with a push sender of its own, which knows one dialect. */
export function ownVersionOnly({ id }: ProtocolVersion): WebhookPolicy {
  return {
    requireSupport({ version }) {
      if (version !== id)
        throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', `This agent posts to webhooks only in A2A ${id}`);
    },
  };
}
