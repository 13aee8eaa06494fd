import { sleep } from '../../model/async.js';
import { type Budget, Reservation } from '../../model/budget.js';
import type { Logger } from '../../model/log.js';
import type { StreamResponse } from '../../model/task.js';
import { isWorthRetrying, type WebhookSender } from '../../pipeline/webhooks/sender.js';
import type { ServerPlatform, WebhookOutcome } from '../../server/index.js';
import { withRetry } from '../../stores/retry.js';
import type { TaskStore, Webhook, WebhookKey } from '../../stores/store.js';
import { requireVersion } from '../../wire/versions.js';
import { postsWholeTask } from '../../wire/webhook.js';
import { forAnswer, loadRecord, within } from '../loading.js';
import { eventsAfter } from '../records.js';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5 * 60_000;
/** About an hour in all. */
const MAX_ATTEMPTS = 22;
/** More than a post may take. */
const STEP_MS = 15_000;

/**
 * Brings each webhook up to date with its task's log, in order. Progress is kept in the store, so delivery goes on
 * after a restart, and an event is repeated only if the process dies between posting it and recording that.
 */
export class WebhookDispatcher {
  /** The webhooks being worked on. */
  readonly #jobs = new Map<string, DeliveryJob>();
  #isClosed = false;
  #sending = 0;

  constructor(
    private readonly store: TaskStore,
    private readonly sender: WebhookSender,
    private readonly log: Logger,
    private readonly onOutcome: (outcome: WebhookOutcome) => void,
    private readonly platform: ServerPlatform,
    private readonly budget: Budget,
  ) {}

  /** Whether any delivery is under way, other than those waiting to try again. */
  get isSending(): boolean {
    return this.#sending > 0;
  }

  /** The task has new events. If the store fails here, a later sweep finds them. It resolves when they are posted. */
  async notify(taskId: string): Promise<void> {
    const deliveries: Promise<void>[] = [];
    await this.#whileCounted(async () => {
      for (const { id } of await this.store.webhooks(taskId)) deliveries.push(this.deliver({ taskId, id }));
    });
    await Promise.all(deliveries);
  }

  /** It never rejects. */
  deliver(key: WebhookKey): Promise<void> {
    const name = `${key.taskId} ${key.id}`;
    const running = this.#jobs.get(name);
    // Where a job ends with its request, without a word, one that is overdue has gone.
    if (running && !(this.platform.endsWithRequest && Date.now() > running.dueAt)) {
      running.hasNews = true;
      return running.done;
    }
    const job: DeliveryJob = {
      hasNews: true,
      dueAt: Date.now() + STEP_MS,
      controller: new AbortController(),
      reservation: new Reservation(this.budget),
      done: Promise.resolve(),
    };
    job.done = this.#whileCounted(async () => {
      this.#jobs.set(name, job);
      try {
        while (job.hasNews) {
          job.hasNews = false;
          await this.#catchUp(key, job);
        }
      } finally {
        job.reservation.release();
        if (this.#jobs.get(name) === job) this.#jobs.delete(name);
      }
    });
    return job.done;
  }

  close(): void {
    this.#isClosed = true;
    for (const { controller } of this.#jobs.values()) controller.abort();
  }

  async #catchUp(key: WebhookKey, job: DeliveryJob): Promise<void> {
    let failures = 0;
    let queue: Payload[] = [];
    let version = '';
    // Claiming before each post also notices a config that was changed or deleted.
    for (let webhook = await this.store.claimWebhook(key); webhook; webhook = await this.store.claimWebhook(key)) {
      if (webhook.version !== version || queue[0]?.after !== webhook.delivered)
        queue = await this.#payloads(key.taskId, webhook, job);
      version = webhook.version;
      const payload = queue.shift();
      if (!payload) return;
      job.dueAt = Date.now() + STEP_MS;

      // Node makes a signal when it is first asked for, at a cost that a job with nothing to post need not pay.
      const { signal } = job.controller;
      const { ok, status } = await this.sender.post(
        { config: webhook.config, version: requireVersion(version) },
        payload.event,
        signal,
      );
      signal.throwIfAborted();
      if (isWorthRetrying({ ok, status }) && ++failures < MAX_ATTEMPTS) {
        this.onOutcome('retried');
        queue = [];
        await this.#backOff(failures, job);
        continue;
      }
      // Once an hour has gone by, each event gets one try, until one gets through.
      if (ok) failures = 0;
      else this.log.warn({ taskId: key.taskId, status }, 'a webhook did not take a notification, which is dropped');
      this.onOutcome(ok ? 'delivered' : 'dropped');
      await withRetry(() => this.store.advanceWebhook(key, payload.upTo, queue.length > 0));
    }
  }

  async #payloads(taskId: string, { version, delivered }: Webhook, job: DeliveryJob): Promise<Payload[]> {
    const protocol = requireVersion(version);
    const page = postsWholeTask(protocol) ? undefined : await this.store.readLog(taskId, delivered);
    const events = page && eventsAfter(page, delivered);
    if (events) return events.map((event, index) => ({ event, after: delivered + index, upTo: delivered + index + 1 }));
    // The task as it stands says all that the events before it would.
    // If there is no memory for it now, a later sweep tries again.
    const record = await loadRecord(this.store, taskId, forAnswer(undefined), within(job.reservation));
    return record ? [{ event: { task: record.task }, after: delivered, upTo: record.count }] : [];
  }

  async #backOff(failures: number, job: DeliveryJob): Promise<void> {
    const ms = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS) * (0.75 + Math.random() / 2);
    job.dueAt = Date.now() + ms + STEP_MS;
    job.reservation.hold(0);
    this.#sending--;
    await sleep(ms, { signal: job.controller.signal, background: true }).finally(() => this.#sending++);
  }

  async #whileCounted(work: () => Promise<void>): Promise<void> {
    if (this.#isClosed) return;
    this.#sending++;
    await work().catch(() => {});
    this.#sending--;
  }
}

interface DeliveryJob {
  /** Its task has had events since the job last looked. */
  hasNews: boolean;
  /** When its present step should be over. */
  dueAt: number;
  controller: AbortController;
  /** Counts the task, while it is posted whole. */
  reservation: Reservation;
  done: Promise<void>;
}

interface Payload {
  event: StreamResponse;
  /** It stands for the events after number `after`, up to number `upTo`. */
  after: number;
  upTo: number;
}
