import { sleep } from '../../model/async.js';
import type { CallOrigin } from '../../model/call-record.js';
import type { StreamResponse } from '../../model/task.js';
import type { PostTurn } from '../../pipeline/webhooks/queue.js';
import {
  isWorthRetrying,
  type Notification,
  toNotification,
  type WebhookSender,
} from '../../pipeline/webhooks/sender.js';
import type { AgentReporter, ServerPlatform } from '../../server/index.js';
import { withRetry } from '../../stores/retry.js';
import type { TaskStore, Webhook, WebhookKey } from '../../stores/store.js';
import { requireVersion } from '../../wire/versions.js';
import { postsWholeTask } from '../../wire/webhook.js';
import { forAnswer, readRecord } from '../loading.js';
import { eventsAfter } from '../records.js';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5 * 60_000;
/** About an hour in all. */
const MAX_ATTEMPTS = 22;
/** Longer than the timeout of one post. */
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
    private readonly reporter: AgentReporter,
    private readonly platform: ServerPlatform,
  ) {}

  /** Whether any delivery is under way, other than those waiting to try again. */
  get isSending(): boolean {
    return this.#sending > 0;
  }

  /** The task has new events. If the store fails here, a later sweep finds them. It resolves when they are posted. */
  notify(taskId: string, origin: CallOrigin | undefined): Promise<void> {
    // Leave the turn's async context, which would keep the turn in memory for a delivery of up to an hour.
    return this.platform.contain?.(() => this.#notify(taskId, origin)) ?? this.#notify(taskId, origin);
  }

  async #notify(taskId: string, origin: CallOrigin | undefined): Promise<void> {
    const deliveries: Promise<void>[] = [];
    await this.#whileCounted(async () => {
      for (const { id } of await this.store.webhooks(taskId)) deliveries.push(this.deliver({ taskId, id }, origin));
    });
    await Promise.all(deliveries);
  }

  /** It never rejects. */
  deliver(key: WebhookKey, origin?: CallOrigin): Promise<void> {
    const name = `${key.taskId} ${key.id}`;
    const running = this.#jobs.get(name);
    // On Workers a job can be killed with its request, so an overdue job is taken as dead.
    if (running && !(this.platform.endsWithRequest && Date.now() > running.dueAt)) {
      running.hasNewEvents = true;
      running.origin = origin ?? running.origin;
      return running.done;
    }
    const job: DeliveryJob = {
      origin,
      hasNewEvents: true,
      failures: 0,
      dueAt: Date.now() + STEP_MS,
      controller: new AbortController(),
      done: Promise.resolve(),
    };
    job.done = this.#whileCounted(async () => {
      this.#jobs.set(name, job);
      try {
        while (job.hasNewEvents) {
          job.hasNewEvents = false;
          await this.#catchUp(key, job);
        }
      } finally {
        if (this.#jobs.get(name) === job) this.#jobs.delete(name);
      }
    });
    return job.done;
  }

  close(): void {
    this.#isClosed = true;
    for (const { controller } of this.#jobs.values()) controller.abort();
  }

  /** While it waits in the queue, a job holds no payload. */
  async #catchUp(key: WebhookKey, job: DeliveryJob): Promise<void> {
    for (let webhook = await this.store.claimWebhook(key); webhook; webhook = await this.store.claimWebhook(key)) {
      const claimed = webhook;
      const outcome = await this.sender.queue.inTurn(claimed.config.url, (turn) =>
        this.#postPage(key, claimed, job, turn),
      );
      if (outcome === 'gone') return;
      if (outcome === 'failed') await this.#backOff(job);
    }
  }

  /** Posts the next few events, until one fails or the webhook is no longer as it was `claimed`. */
  async #postPage(
    key: WebhookKey,
    claimed: Webhook,
    job: DeliveryJob,
    turn: PostTurn,
  ): Promise<'gone' | 'failed' | 'moved'> {
    const { payloads } = await turn.load(() => this.#load(key.taskId, claimed));
    if (payloads.length === 0) return 'gone';
    for (const payload of payloads) {
      // Claiming before each post also notices a config that was changed or deleted.
      const webhook = await this.store.claimWebhook(key);
      if (!webhook) return 'gone';
      const { config, version, delivered } = webhook;
      if (config.url !== claimed.config.url || version !== claimed.version || delivered !== payload.after) break;
      job.dueAt = Date.now() + STEP_MS;

      // Node makes a signal when it is first asked for, at a cost that a job with nothing to post need not pay.
      const { signal } = job.controller;
      const delivery = await this.sender.post(config, payload, signal);
      signal.throwIfAborted();
      if (isWorthRetrying(delivery) && ++job.failures < MAX_ATTEMPTS) {
        this.reporter.countPost('retried');
        return 'failed';
      }
      // Once an hour has gone by, each event gets one try, until one gets through.
      if (delivery.ok) {
        job.failures = 0;
        this.reporter.countPost('delivered');
      } else this.reporter.notificationDropped(key.taskId, delivery, job.origin);
      await withRetry(() => this.store.advanceWebhook(key, payload.upTo, payload !== payloads.at(-1)));
    }
    return 'moved';
  }

  async #load(taskId: string, webhook: Webhook): Promise<{ payloads: Payload[]; bytes: number }> {
    const payloads = this.#isClosed ? [] : await this.#payloads(taskId, webhook);
    return { payloads, bytes: payloads.reduce((sum, { bytes }) => sum + bytes, 0) };
  }

  async #payloads(taskId: string, { version, delivered }: Webhook): Promise<Payload[]> {
    const protocol = requireVersion(version);
    const toPayload = (event: StreamResponse, after: number, upTo = after + 1) => ({
      ...toNotification(protocol, event),
      after,
      upTo,
    });
    const page = postsWholeTask(protocol) ? undefined : await this.store.readLog(taskId, delivered);
    const events = page && eventsAfter(page, delivered);
    if (events) return events.map((event, index) => toPayload(event, delivered + index));
    // The task as it stands says all that the events before it would.
    const record = await readRecord(this.store, taskId, forAnswer(undefined));
    return record ? [toPayload({ task: record.task }, delivered, record.count)] : [];
  }

  async #backOff(job: DeliveryJob): Promise<void> {
    const ms = Math.min(FIRST_RETRY_MS * 2 ** (job.failures - 1), MAX_RETRY_MS) * (0.75 + Math.random() / 2);
    job.dueAt = Date.now() + ms + STEP_MS;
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
  /** The call behind the task's latest events, unless it was on another process. */
  origin: CallOrigin | undefined;
  /** Its task has had events since the job last looked. */
  hasNewEvents: boolean;
  /** Posts that have failed since one got through. */
  failures: number;
  /** When its present step should be over. */
  dueAt: number;
  controller: AbortController;
  /** Resolves when the job has nothing more to post. */
  done: Promise<void>;
}

interface Payload extends Notification {
  /** It stands for the events after number `after`, up to number `upTo`. */
  after: number;
  upTo: number;
}
