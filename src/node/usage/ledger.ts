import type { Logger } from '../../model/log.js';
import type { UsageStore } from '../../stores/store.js';
import { emptyUsage, mergeUsage, parseUsage, totalOf, type Usage } from './usage.js';

/**
 * How long calls of newer versions stay unsaved. A call of the oldest version is saved at the next tick, since it
 * decides whether that version can be retired.
 */
const BUSY_SAVE_MS = 60_000;
/** How long a period with no calls stays unsaved. */
const IDLE_SAVE_MS = 15 * 60_000;

/** One agent's counts: those that are stored, and those that this process has yet to add to them. */
export class UsageLedger {
  /** The code of the store's latest failure, until it works again. */
  failure: string | undefined;
  /** The counts hold all that was stored when they were last asked for. */
  isCurrent = false;
  #stored = emptyUsage();
  /** In the order of counting. A save under way has the first. */
  #unsaved: Usage[] = [];
  #savedAt = Date.now();
  #queue: Promise<void> = Promise.resolve();
  #reading: Promise<void> | undefined;
  #saving: Promise<void> | undefined;
  #hasSaveFailed = false;

  constructor(
    private readonly key: string,
    private readonly store: UsageStore,
    private readonly log: Logger,
  ) {}

  get usage(): Usage {
    return mergeUsage([this.#stored, ...this.#unsaved]);
  }

  add(usage: Usage): void {
    const held = this.#saving ? 1 : 0;
    this.#unsaved = [...this.#unsaved.slice(0, held), mergeUsage([...this.#unsaved.slice(held), usage])];
  }

  /** Takes in what other processes have saved. It never rejects. */
  refresh(): Promise<void> {
    this.isCurrent = false;
    this.#reading ??= this.#enqueue(async () => {
      this.#stored = parseUsage(await this.store.read(this.key));
      this.isCurrent = true;
      if (!this.#hasSaveFailed) this.failure = undefined;
    }).finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  saveIfDue(now: number): void {
    const { lastOldCall, calls } = mergeUsage(this.#unsaved);
    const waitMs = lastOldCall > 0 ? 0 : totalOf(calls) > 0 ? BUSY_SAVE_MS : IDLE_SAVE_MS;
    if (!this.#saving && now - this.#savedAt >= waitMs) this.save();
  }

  /** It never rejects. What cannot be saved is kept for the next time. */
  async save(): Promise<void> {
    while (this.#saving) await this.#saving;
    if (this.#unsaved.length === 0) return;
    const added = mergeUsage(this.#unsaved);
    this.#unsaved = [added];
    this.#savedAt = Date.now();
    this.#saving = this.#enqueue(async () => {
      let merged = added;
      this.#hasSaveFailed = true;
      await this.store.update(this.key, (json) => {
        merged = mergeUsage([parseUsage(json), added]);
        return JSON.stringify(merged);
      });
      this.#stored = merged;
      this.#unsaved.shift();
      this.#saving = this.failure = undefined;
      this.#hasSaveFailed = false;
    });
    const saving = this.#saving;
    await saving;
    if (this.#saving === saving) this.#saving = undefined;
  }

  /** One at a time, since a read beside a save could see its counts twice. */
  #enqueue(work: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(work).catch((error) => {
      // A driver's message may quote a password or data.
      const code = /^\w{1,40}$/.test(error?.code ?? '') ? String(error.code) : 'unknown';
      if (!this.failure) this.log.warn({ code }, 'the counts of versions cannot be read or saved; calls go on');
      this.failure = code;
    });
    return this.#queue;
  }
}
