import { VERSIONS } from '../../wire/versions.js';

export interface Counts {
  newest: number;
  older: number;
}

export interface OlderClient {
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
  periods: (Counts | undefined)[] = [];
  readonly byAgent = new Map<string, Counts>();
  /** Those seen most lately. */
  readonly olderClients = new Map<string, OlderClient>();
  hasForgottenClients = false;

  record(agent: string, version: string, userAgent = '', now = Date.now()): void {
    const kind = version === VERSIONS[0].id ? 'newest' : 'older';
    const index = this.periodAt(now);
    this.periods[index] ??= { newest: 0, older: 0 };
    this.periods[index][kind]++;
    const counts = this.byAgent.get(agent) ?? { newest: 0, older: 0 };
    counts[kind]++;
    this.byAgent.set(agent, counts);
    if (kind === 'older') this.#recordClient(userAgent.slice(0, MAX_NAME_CHARS), agent, now);
  }

  /** The index of the period that holds `now`. */
  periodAt(now: number): number {
    while (now - this.since >= this.periodMs * MAX_PERIODS) {
      const { periods } = this;
      this.periods = Array.from({ length: Math.ceil(periods.length / 2) }, (_, index) =>
        sum(periods.slice(index * 2, index * 2 + 2)),
      );
      this.periodMs *= 2;
    }
    return Math.max(Math.floor((now - this.since) / this.periodMs), 0);
  }

  #recordClient(userAgent: string, lastAgent: string, lastSeen: number): void {
    const client = this.olderClients.get(userAgent);
    if (client) {
      client.calls++;
      client.lastSeen = lastSeen;
      client.lastAgent = lastAgent;
      return;
    }
    if (this.olderClients.size === MAX_CLIENTS) {
      // One-off names go first, so that a flood of them cannot push out a steady client.
      const least = [...this.olderClients.values()].reduce((one, other) =>
        (Math.min(other.calls, 2) - Math.min(one.calls, 2) || other.lastSeen - one.lastSeen) < 0 ? other : one,
      );
      this.olderClients.delete(least.userAgent);
      this.hasForgottenClients = true;
    }
    this.olderClients.set(userAgent, { userAgent, calls: 1, lastSeen, lastAgent });
  }
}

export function sum(counts: Iterable<Counts | undefined>): Counts {
  const total = { newest: 0, older: 0 };
  for (const each of counts) {
    total.newest += each?.newest ?? 0;
    total.older += each?.older ?? 0;
  }
  return total;
}
