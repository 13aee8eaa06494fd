import { createHash } from 'node:crypto';
import { settlesWithin } from '../../model/async.js';
import type { CallObserver, CallRecord } from '../../model/call-record.js';
import { getHeader } from '../../model/headers.js';
import { isStreaming } from '../../model/operations.js';
import type { Router } from '../../server/http/router.js';
import type { UsageStore } from '../../stores/store.js';
import { OLDEST_VERSION } from '../../wire/versions.js';
import { dependsOnVersion } from './callers.js';
import { UsageLedger } from './ledger.js';
import type { CallCounts, OldCaller } from './usage.js';
import { emptyUsage, HOUR_MS, keyOfCaller, MAX_CALLERS } from './usage.js';

const TICK_MS = 10_000;
/** With a longer gap between ticks, the machine was asleep or its clock was set. */
const MAX_GAP_MS = 60_000;
const READ_WAIT_MS = 1000;
const CLOSE_WAIT_MS = 2000;
const MAX_NAME_CHARS = 200;

/** One agent's calls since the last tick. */
interface Tally {
  calls: CallCounts;
  oldCallers: Map<string, OldCaller>;
  lastOldCall: number;
}

/** Counts who speaks which version. A call only adds to a tally in memory, and a timer saves the tallies. */
export class UsageCounter implements CallObserver {
  /** By the agent's path. */
  #tallies = new Map<string, Tally>();
  /** By the agent's path. */
  #served = new Map<string, UsageLedger>();
  /** By the agent's key in the store. An agent that is no longer served may still have counts to save. */
  readonly #ledgers = new Map<string, UsageLedger>();
  /** Open streams of the oldest version, and whether each has been counted. One may stay open for days. */
  readonly #streams = new Map<CallRecord, boolean>();
  #router: Router | undefined;
  #timer: NodeJS.Timeout | undefined;
  #countedUntil = 0;

  /** `fallback` keeps the counts of agents whose task store cannot. */
  constructor(private readonly fallback: UsageStore | undefined) {}

  start(router: Router): void {
    this.#router = router;
    this.#collect();
    this.#timer = setInterval(() => {
      const now = this.#collect();
      for (const ledger of this.#ledgers.values()) ledger.saveIfDue(now);
    }, TICK_MS).unref();
  }

  callBegan(record: CallRecord): void {
    if (record.version !== OLDEST_VERSION.id || !isStreaming(record.operation)) return;
    this.#streams.set(record, false);
    // Node remembers a socket's address once it has been read, and cannot read it after the caller has left.
    record.client.address();
  }

  callEnded(record: CallRecord): void {
    const isCounted = this.#streams.size > 0 && this.#streams.get(record);
    if (this.#streams.size > 0) this.#streams.delete(record);
    this.#count(record, isCounted ? 0 : 1);
  }

  /** Each agent's counts, by its path. A store that is slow to give those of other processes is not waited for. */
  async read(): Promise<ReadonlyMap<string, UsageLedger>> {
    this.#collect();
    const served = this.#served;
    await settlesWithin(Promise.all([...served.values()].map((ledger) => ledger.refresh())), READ_WAIT_MS);
    return served;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#collect();
    await settlesWithin(Promise.all([...this.#ledgers.values()].map((ledger) => ledger.save())), CLOSE_WAIT_MS);
  }

  #count(record: CallRecord, calls: number): void {
    if (!dependsOnVersion(record)) return;
    const { agent, version } = record;
    let tally = this.#tallies.get(agent);
    if (!tally) {
      tally = { calls: {}, oldCallers: new Map(), lastOldCall: 0 };
      this.#tallies.set(agent, tally);
    }
    tally.calls[version] = (tally.calls[version] ?? 0) + calls;
    if (version !== OLDEST_VERSION.id) return;

    const lastSeen = Date.now();
    tally.lastOldCall = lastSeen;
    const id = record.caller?.id.slice(0, MAX_NAME_CHARS);
    const userAgent = (getHeader(record.headers, 'user-agent') ?? '').slice(0, MAX_NAME_CHARS);
    const key = keyOfCaller(id ?? record.client.address(), userAgent);
    const known = tally.oldCallers.get(key);
    if (known) {
      known.calls += calls;
      known.lastSeen = lastSeen;
    } else if (tally.oldCallers.size <= MAX_CALLERS) {
      tally.oldCallers.set(key, { id, address: record.client.address(), userAgent, calls, lastSeen });
    }
  }

  /** Moves the tallies, and the time that they cover, into the ledgers. Returns the time. */
  #collect(): number {
    for (const [record, isCounted] of this.#streams) {
      this.#count(record, isCounted ? 0 : 1);
      this.#streams.set(record, true);
    }
    const [from, now, before] = [this.#countedUntil, Date.now(), this.#served];
    this.#served = this.#findLedgers();
    for (const [path, ledger] of new Map([...before, ...this.#served])) {
      const usage = emptyUsage();
      if (before.get(path) === ledger && from <= now && now - from < MAX_GAP_MS) usage.periods = [[from, now]];
      const tally = this.#tallies.get(path);
      const hours = tally ? { [Math.floor(now / HOUR_MS)]: tally.calls } : {};
      ledger.add({ ...usage, ...tally, hours, oldCallers: [...(tally?.oldCallers.values() ?? [])] });
    }
    this.#tallies = new Map();
    this.#countedUntil = now;
    return now;
  }

  #findLedgers(): Map<string, UsageLedger> {
    const served = new Map<string, UsageLedger>();
    for (const { path, agent, settings } of this.#router?.endpoints ?? []) {
      const store = agent.usage?.store ?? this.fallback;
      if (!store || !agent.usage) continue;
      // The id may be a URL with a key in its query.
      const key = createHash('sha256').update(agent.usage.id).digest('hex').slice(0, 32);
      const ledger = this.#ledgers.get(key) ?? new UsageLedger(key, store, settings.log);
      this.#ledgers.set(key, ledger);
      served.set(path, ledger);
    }
    return served;
  }
}
