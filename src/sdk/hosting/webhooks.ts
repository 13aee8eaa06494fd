import { sleep } from '../../model/async.js';
import type { CallOrigin } from '../../model/call-record.js';
import { sizeOfBody, stringifyInPieces } from '../../model/json/stringify.js';
import type { Fields } from '../../model/json.js';
import type { StreamResponse } from '../../model/task.js';
import { hostOf } from '../../pipeline/webhooks/queue.js';
import type { Delivery, WebhookRegistration } from '../../pipeline/webhooks/sender.js';
import { isWorthRetrying, toNotification, type WebhookSender } from '../../pipeline/webhooks/sender.js';
import type { AgentReporter } from '../../server/index.js';
import { toWebhookEvent } from '../../wire/webhook.js';
import type { Sdk } from '../objects.js';
import { unwrapEvent } from '../objects.js';
import { Backlog, BacklogMemory } from './webhook-backlog.js';
import { readRegistration } from './webhook-versions.js';

interface LoadsByTaskId {
  load(taskId: string, context: unknown): Promise<unknown>;
}

/** One webhook in the SDK's store, which shows it only in the context of its owner's call. */
interface WebhookKey {
  taskId: string;
  id: string | undefined;
  context: unknown;
}

const RETRIES_MS = [250, 1000, 4000];

/**
 * A push sender for either major. It posts to each webhook in order, in the protocol version that it was registered in.
 */
export class VersionedPushSender {
  readonly #backlogs = new Map<string, Backlog>();
  /** The latest event of each task whose webhooks are still being looked up. */
  readonly #lookups = new Map<string, Promise<unknown>>();
  readonly #memory: BacklogMemory;

  constructor(
    private readonly sdk: Sdk,
    private readonly configs: LoadsByTaskId,
    private readonly tasks: LoadsByTaskId,
    private readonly sender: WebhookSender,
    private readonly reporter: AgentReporter,
    private readonly originIn: (context: unknown) => CallOrigin | undefined,
  ) {
    this.#memory = new BacklogMemory(sender.budget);
  }

  /** 0.3 gives the task, and 1.x the event. */
  async send(published: object, context: unknown): Promise<void> {
    const [{ id, taskId = id } = {}] = (
      'payload' in published ? Object.values(unwrapEvent(published) as Fields) : [published]
    ) as { id?: string; taskId?: string }[];
    if (!taskId) return;
    // The SDK does not wait for one send before the next, and a database may answer in any order.
    const queued = Promise.allSettled([this.#registrationsOf(taskId, context), this.#lookups.get(taskId)])
      .then(([found]) => {
        if (found.status === 'rejected') throw found.reason;
        this.#enqueue(published, found.value, taskId, context);
      })
      // Nor does 0.3 catch a failure, which would end the process.
      .catch((thrown) => this.#drop({ taskId, id: undefined, context }, { thrown }));
    this.#lookups.set(taskId, queued);
    await queued;
    if (this.#lookups.get(taskId) === queued) this.#lookups.delete(taskId);
  }

  #enqueue(published: object, registrations: WebhookRegistration[], taskId: string, context: unknown): void {
    if (registrations.length === 0) return;
    const event = this.sdk.fromObject('event', published);
    const bytes = sizeOfBody(stringifyInPieces(event));
    for (const { config } of registrations) {
      const name = `${taskId} ${config.id}`;
      const running = this.#backlogs.get(name);
      const backlog = running ?? new Backlog(this.#memory);
      backlog.add(event, bytes, hostOf(config.url));
      if (!running) this.#start(name, backlog, { taskId, id: config.id, context });
    }
  }

  #start(name: string, backlog: Backlog, key: WebhookKey): void {
    this.#backlogs.set(name, backlog);
    backlog.drain(
      (event) => this.#deliver(key, event).catch((thrown) => this.#drop(key, { thrown })),
      () => this.#backlogs.delete(name),
    );
  }

  async #deliver(key: WebhookKey, event: StreamResponse | undefined): Promise<void> {
    let delivery = await this.#post(key, event);
    for (const ms of RETRIES_MS) {
      if (!delivery || !isWorthRetrying(delivery)) break;
      await sleep(ms, { background: true });
      delivery = await this.#post(key, event);
    }
    if (delivery?.ok === false) this.#drop(key, delivery);
  }

  #drop({ taskId, context }: WebhookKey, delivery: Delivery | { thrown: unknown }): void {
    this.reporter.notificationDropped(taskId, delivery, this.originIn(context));
  }

  /** With no event, it posts the task as it stands. Resolves with nothing if the webhook has been deleted. */
  async #post(key: WebhookKey, event: StreamResponse | undefined): Promise<Delivery | undefined> {
    const loadTask = async () => this.sdk.fromObject('task', await this.tasks.load(key.taskId, key.context));
    for (let found = await this.#find(key); found; found = await this.#find(key)) {
      const { config, version } = found;
      const delivery = await this.sender.queue.inTurn(config.url, async (turn) => {
        const notification = await turn.load(async () =>
          toNotification(version, event ? await toWebhookEvent(version, event, loadTask) : { task: await loadTask() }),
        );
        // It may have been changed or deleted during the wait.
        const latest = await this.#find(key);
        const isSame = latest?.config.url === config.url && latest.version === version;
        return isSame ? this.sender.post(latest.config, notification) : undefined;
      });
      if (delivery) return delivery;
    }
    return undefined;
  }

  async #find({ taskId, id, context }: WebhookKey): Promise<WebhookRegistration | undefined> {
    return (await this.#registrationsOf(taskId, context)).find(({ config }) => config.id === id);
  }

  async #registrationsOf(taskId: string, context: unknown): Promise<WebhookRegistration[]> {
    const configs = ((await this.configs.load(taskId, context)) || []) as unknown[];
    return configs.map((stored) => readRegistration(this.sdk.fromObject('pushConfig', stored), this.sdk.version));
  }
}
