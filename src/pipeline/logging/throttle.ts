import { setBackgroundTimeout } from '../../model/async.js';
import type { Logger, LogLevel } from '../../model/log.js';

const PERIOD_MS = 10_000;
/** How many lines of a kind are written in its first period. While it floods, each later period gets one. */
const FIRST_LINES = 10;
const MAX_KINDS = 1000;

/** What makes lines alike. Nothing in it may be a caller's to choose, as an id is. */
export interface LineKind {
  level: LogLevel;
  message: string;
  /** Fields with few values. Once there are too many kinds, only these tell them apart. */
  broad: object;
  detail: object;
}

interface Tally {
  kind: LineKind;
  allowance: number;
  leftOut: number;
}

/** Decides which lines of a flood are written, and logs how many were not. */
export class LogThrottle {
  readonly #tallies = new Map<string, Tally>();
  #period: { endsAt: number } | undefined;

  constructor(private readonly log: Logger) {}

  /** Whether to write a line of this kind. If not, it is counted. */
  admit(kind: LineKind): boolean {
    // Where timers end with their request, nothing else ends a period.
    if (this.#period && performance.now() >= this.#period.endsAt) this.#endPeriod();
    if (!this.#period) this.#beginPeriod();
    const tally = this.#tallyOf(kind);
    if (tally.allowance-- > 0) return true;
    tally.leftOut++;
    return false;
  }

  /** Logs the counts that are still owed. */
  flush(): void {
    for (const tally of this.#tallies.values()) {
      const { kind, leftOut } = tally;
      if (leftOut === 0) continue;
      tally.leftOut = 0;
      this.log[kind.level]({ ...kind.broad, ...kind.detail, like: kind.message, leftOut }, 'repeats were left out');
    }
  }

  #tallyOf(given: LineKind): Tally {
    const isKept = this.#tallies.size < MAX_KINDS || this.#tallies.has(JSON.stringify(given));
    const kind = isKept ? given : { ...given, detail: {} };
    const key = JSON.stringify(kind);
    const tally = this.#tallies.get(key) ?? { kind, allowance: FIRST_LINES, leftOut: 0 };
    this.#tallies.set(key, tally);
    return tally;
  }

  #beginPeriod(): void {
    const period = { endsAt: performance.now() + PERIOD_MS };
    this.#period = period;
    setBackgroundTimeout(() => this.#period === period && this.#endPeriod(), PERIOD_MS);
  }

  #endPeriod(): void {
    for (const [key, tally] of this.#tallies) {
      if (tally.leftOut === 0) this.#tallies.delete(key);
      else tally.allowance = 1;
    }
    this.#period = undefined;
    if (this.#tallies.size > 0) this.#beginPeriod();
    this.flush();
  }
}
