import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from '../../model/log.js';
import type { StreamResponse } from '../../model/task.js';
import type { WebhookOutcome } from '../../server/admin/metrics.js';
import { isWorthRetrying, type WebhookSender } from '../../server/webhooks/sender.js';
import { requireVersion } from '../../wire/versions.js';
import { eventsAfter, loadRecord } from '../records.js';
import type { TaskStore, Webhook, WebhookKey } from '../stores/store.js';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5 * 60_000;
/** About an hour in all. */
const MAX_ATTEMPTS = 22;

/**
 * Brings each webhook up to date with its task's log, in order. Progress is kept in the store, so delivery goes on
 * after a restart, and an event is repeated only if the process dies between posting it and recording that.
 */
export class Courier {
  /** The webhooks being worked on, and whether each has had news meanwhile. */
  readonly #busy = new Map<string, boolean>();
  readonly #stopped = new AbortController();
  #sending = 0;

  constructor(
    private readonly store: TaskStore,
    private readonly sender: WebhookSender,
    private readonly log: Logger,
    private readonly onOutcome: (outcome: WebhookOutcome) => void,
  ) {
    setMaxListeners(0, this.#stopped.signal);
  }

  /** Whether any delivery is under way, other than those waiting to try again. */
  get isSending(): boolean {
    return this.#sending > 0;
  }

  /** The task has new events. If the store fails here, a later sweep finds them. */
  notify(taskId: string): void {
    this.#counted(async () => {
      for (const { id } of await this.store.webhooks(taskId)) this.deliver({ taskId, id });
    });
  }

  deliver(key: WebhookKey): void {
    const name = `${key.taskId} ${key.id}`;
    const wasBusy = this.#busy.has(name);
    this.#busy.set(name, true);
    if (wasBusy) return;
    this.#counted(async () => {
      try {
        while (this.#busy.get(name)) {
          this.#busy.set(name, false);
          await this.#catchUp(key);
        }
      } finally {
        this.#busy.delete(name);
      }
    });
  }

  close(): void {
    this.#stopped.abort();
  }

  async #catchUp(key: WebhookKey): Promise<void> {
    let failures = 0;
    let queue: Payload[] = [];
    let version = '';
    // Claiming before each post also notices a config that was changed or deleted.
    for (let webhook = await this.store.claimWebhook(key); webhook; webhook = await this.store.claimWebhook(key)) {
      if (webhook.version !== version || queue[0]?.after !== webhook.delivered)
        queue = await this.#payloads(key.taskId, webhook);
      version = webhook.version;
      const payload = queue.shift();
      if (!payload) return;

      const { ok, status } = await this.sender.post(webhook.config, payload.body, this.#stopped.signal);
      this.#stopped.signal.throwIfAborted();
      if (isWorthRetrying({ ok, status }) && ++failures < MAX_ATTEMPTS) {
        this.onOutcome('retried');
        queue = [];
        await this.#backOff(failures);
        continue;
      }
      // Once an hour has gone by, each event gets one try, until one gets through.
      if (ok) failures = 0;
      else this.log.warn({ taskId: key.taskId, status }, 'a webhook did not take a notification, which is dropped');
      this.onOutcome(ok ? 'delivered' : 'dropped');
      await this.store.advanceWebhook(key, payload.upTo, queue.length > 0);
    }
  }

  async #payloads(taskId: string, { version, delivered }: Webhook): Promise<Payload[]> {
    const { webhookGetsTask, jsonRpc } = requireVersion(version);
    const write = (event: StreamResponse) => jsonRpc.codec.writers.event(event, {});
    const page = webhookGetsTask ? undefined : await this.store.readLog(taskId, delivered);
    const events = page && eventsAfter(page, delivered);
    if (events)
      return events.map((event, index) => ({
        body: write(event),
        after: delivered + index,
        upTo: delivered + index + 1,
      }));
    // The task as it stands says all that the events before it would.
    const record = await loadRecord(this.store, taskId);
    return record ? [{ body: write({ task: record.task }), after: delivered, upTo: record.count }] : [];
  }

  async #backOff(failures: number): Promise<void> {
    const ms = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS) * (0.75 + Math.random() / 2);
    this.#sending--;
    await delay(ms, undefined, { signal: this.#stopped.signal, ref: false }).finally(() => this.#sending++);
  }

  #counted(work: () => Promise<void>): void {
    if (this.#stopped.signal.aborted) return;
    this.#sending++;
    work()
      .catch(() => {})
      .finally(() => this.#sending--);
  }
}

interface Payload {
  body: unknown;
  /** It stands for the events after number `after`, up to number `upTo`. */
  after: number;
  upTo: number;
}
