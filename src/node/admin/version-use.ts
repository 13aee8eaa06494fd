import { OLDEST_VERSION } from '../../wire/versions.js';

/** Calls, by the id of their version. */
export type CallCounts = Record<string, number>;

export interface OldClient {
  userAgent: string;
  calls: number;
  lastSeen: number;
  lastAgent: string;
}

const MAX_PERIODS = 96;
const MAX_CLIENTS = 200;
const MAX_NAME_CHARS = 200;

/** Who has spoken which version since the process began, in memory that does not grow. */
export class VersionUse {
  readonly since = Date.now();
  /** It doubles whenever the periods run out, so that they always reach back to `since`. */
  periodMs = 60_000;
  periods: (CallCounts | undefined)[] = [];
  readonly byAgent = new Map<string, CallCounts>();
  /** Those that speak the oldest version, and were seen most lately. */
  readonly oldClients = new Map<string, OldClient>();
  hasForgottenClients = false;

  record(agent: string, version: string, userAgent = '', now = Date.now()): void {
    const index = this.periodAt(now);
    this.periods[index] ??= {};
    if (!this.byAgent.has(agent)) this.byAgent.set(agent, {});
    for (const counts of [this.periods[index], this.byAgent.get(agent) ?? {}])
      counts[version] = (counts[version] ?? 0) + 1;
    if (version === OLDEST_VERSION.id) this.#recordClient(userAgent.slice(0, MAX_NAME_CHARS), agent, now);
  }

  /** The index of the period that holds `now`. */
  periodAt(now: number): number {
    while (now - this.since >= this.periodMs * MAX_PERIODS) {
      const { periods } = this;
      this.periods = Array.from({ length: Math.ceil(periods.length / 2) }, (_, index) =>
        sumCounts(periods.slice(index * 2, index * 2 + 2)),
      );
      this.periodMs *= 2;
    }
    return Math.max(Math.floor((now - this.since) / this.periodMs), 0);
  }

  #recordClient(userAgent: string, lastAgent: string, lastSeen: number): void {
    const client = this.oldClients.get(userAgent);
    if (client) {
      client.calls++;
      client.lastSeen = lastSeen;
      client.lastAgent = lastAgent;
      return;
    }
    if (this.oldClients.size === MAX_CLIENTS) {
      // One-off names go first, so that a flood of them cannot push out a steady client.
      const least = [...this.oldClients.values()].reduce((one, other) =>
        (Math.min(other.calls, 2) - Math.min(one.calls, 2) || other.lastSeen - one.lastSeen) < 0 ? other : one,
      );
      this.oldClients.delete(least.userAgent);
      this.hasForgottenClients = true;
    }
    this.oldClients.set(userAgent, { userAgent, calls: 1, lastSeen, lastAgent });
  }
}

export function sumCounts(counts: Iterable<CallCounts | undefined>): CallCounts {
  const total: CallCounts = {};
  for (const each of counts) for (const version in each) total[version] = (total[version] ?? 0) + (each[version] ?? 0);
  return total;
}

export function totalOf(counts: CallCounts): number {
  return Object.values(counts).reduce((total, calls) => total + calls, 0);
}
