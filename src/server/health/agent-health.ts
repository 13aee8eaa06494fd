import { answerTimedOut } from '../../bindings/http/errors.js';
import { raceSignal, settlesWithin } from '../../model/async.js';
import type { A2aError } from '../../model/errors.js';
import { hasCode } from '../../model/errors.js';
import type { ProbeFailure, ServedAgent } from '../served-agent.js';
import { isUnreachable, reasonFor } from './reasons.js';

/** A call that succeeds, or a probe that passes, makes a probe needless for this long. */
const FRESH_MS = 5000;
/** After a failure, probes are at least this far apart. */
const RETRY_MS = 1000;
const PROBE_TIMEOUT_MS = 5000;
/** How long a probe is waited for, before the last one answers in its place. Kubernetes waits for 1 s. */
const WAIT_MS = 750;
/** `WAIT_MS` while nothing is known of the agent. */
const FIRST_WAIT_MS = 2000;
/** This many messages must fail in a row to mark a reachable agent as down. */
export const FAILURES_IN_A_ROW = 3;
/** Such failures do not count while any call has succeeded within this time. */
const SUCCESS_MS = 10_000;
/** Such failures keep the agent down for this long. Only a call can show that it works again, and a load balancer now sends none. */
const HOLD_MS = 30_000;
/** `HOLD_MS` for an agent that also answers the probe with an error. Some agents always do. */
const LONG_HOLD_MS = 5 * 60_000;
/** Calls that are older than this say nothing. */
export const MEMORY_MS = 15 * 60_000;

export type HealthReport = { isUp: boolean; trouble?: Trouble };

/** Why an agent is down, or may be. */
export interface Trouble {
  since: number;
  reason: string;
  /** How that is known. */
  evidence: string;
}

/** The calls that have failed since the last that succeeded. */
interface Streak {
  since: number;
  lastAt: number;
  calls: number;
  messages: number;
  error: A2aError;
  caller: string | undefined;
  hasOtherCallers: boolean;
}

interface Probe {
  beganAt: number;
  endedAt: number;
  failure: ProbeFailure | undefined;
  /** When this run of failures began. */
  failingSince: number;
  /** A probe that passed came just before that run, so this agent does not always fail it. */
  usedToPass: boolean;
}

/** Judges one agent by its latest calls and, where they do not tell, by a probe. docs/reference/servers.md has the rules. */
export class AgentHealth {
  #succeededAt = -Infinity;
  #succeededFor: string | undefined;
  /** The latest success of any other caller than that one. */
  #otherSucceededAt = -Infinity;
  #streak: Streak | undefined;
  #probe: Probe | undefined;
  #probing: { beganAt: number; done: Promise<void> } | undefined;
  #storeFailsSince: number | undefined;

  noteSuccess(caller: string | undefined): void {
    if (caller !== this.#succeededFor) this.#otherSucceededAt = this.#succeededAt;
    this.#succeededFor = caller;
    this.#succeededAt = Date.now();
    this.#streak = undefined;
  }

  noteFailure(caller: string | undefined, error: A2aError, isMessage: boolean): void {
    const now = Date.now();
    if (!this.#streak || now - this.#streak.lastAt > MEMORY_MS)
      this.#streak = { since: now, lastAt: now, calls: 0, messages: 0, error, caller, hasOtherCallers: false };
    const streak = this.#streak;
    streak.lastAt = now;
    streak.error = error;
    streak.calls++;
    if (isMessage) streak.messages++;
    streak.hasOtherCallers ||= caller !== streak.caller;
  }

  /** It answers within 2 s, however the agent and its store behave. */
  async report({ probe, isReady }: Pick<ServedAgent, 'probe' | 'isReady'>): Promise<HealthReport> {
    const [canWrite = true] = await Promise.all([isReady?.().catch(() => false), probe && this.#probeIfDue(probe)]);
    this.#storeFailsSince = canWrite ? undefined : (this.#storeFailsSince ?? Date.now());
    if (this.#storeFailsSince === undefined) return probe ? this.#judge(Date.now()) : { isUp: true };
    const evidence = 'A trial write failed. The database is down, read-only, full or locked.';
    return { isUp: false, trouble: { since: this.#storeFailsSince, reason: 'The task store cannot write', evidence } };
  }

  async #probeIfDue(probe: NonNullable<ServedAgent['probe']>): Promise<void> {
    const now = Date.now();
    const last = this.#probe;
    if (!this.#streak && now - this.#succeededAt < FRESH_MS) return;
    const isInDoubt = last?.failure?.isCertain || (this.#streak && this.#streak.lastAt >= (last?.beganAt ?? 0));
    if (last && now - last.endedAt < (isInDoubt ? RETRY_MS : FRESH_MS)) return;
    this.#probing ??= { beganAt: now, done: this.#runProbe(probe, now) };
    await settlesWithin(this.#probing.done, this.#probing.beganAt + (this.#isUnknown ? FIRST_WAIT_MS : WAIT_MS) - now);
  }

  get #isUnknown(): boolean {
    return !this.#probe && this.#succeededAt === -Infinity;
  }

  async #runProbe(probe: NonNullable<ServedAgent['probe']>, beganAt: number): Promise<void> {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    const failure = await raceSignal(probe(signal), signal).catch(
      (): ProbeFailure => ({ error: answerTimedOut(PROBE_TIMEOUT_MS), isCertain: true }),
    );
    const [last, streak] = [this.#probe, this.#streak];
    const wasFailing = last?.failure !== undefined && last.beganAt > this.#succeededAt;
    // The probe sees this kind of failure, so it can also tell that it is over.
    if (!failure && streak && streak.lastAt <= beganAt && (wasFailing || isUnreachable(streak.error)))
      this.#streak = undefined;
    this.#probe = {
      beganAt,
      endedAt: Date.now(),
      failure,
      failingSince: wasFailing ? last.failingSince : beganAt,
      usedToPass: wasFailing ? last.usedToPass : last !== undefined && !last.failure,
    };
    this.#probing = undefined;
  }

  #judge(now: number): HealthReport {
    const streak = this.#streak && now - this.#streak.lastAt < MEMORY_MS ? this.#streak : undefined;
    // A call that has succeeded since outranks the probe.
    const probe = this.#probe?.failure && this.#probe.beganAt > this.#succeededAt ? this.#probe : undefined;
    const failure = probe?.failure;
    const sinceSuccess = now - this.#succeededAt;
    const byProbe = (isUp: boolean, { error }: ProbeFailure, evidence: string) => {
      const since = Math.min(probe?.failingSince ?? now, streak?.since ?? now);
      return { isUp, trouble: { since, reason: reasonFor(error), evidence } };
    };

    // An agent that works on one call at a time answers its callers, and keeps the probe waiting.
    const isOnlyBusy = hasCode(failure?.error, 'TIMEOUT') && !streak && sinceSuccess < HOLD_MS;
    if (failure?.isCertain && !isOnlyBusy)
      return byProbe(false, failure, streak ? `${describe(streak)}, and so did a probe.` : 'A probe failed.');

    if (streak && streak.messages >= FAILURES_IN_A_ROW && !this.#failsOneCaller(streak, now)) {
      const isUp = sinceSuccess < SUCCESS_MS || now - streak.lastAt >= (failure ? LONG_HOLD_MS : HOLD_MS);
      const evidence = `${describe(streak)}.${isUp ? ' It can be reached, so it counts as ready.' : ''}`;
      return { isUp, trouble: { since: streak.since, reason: reasonFor(streak.error), evidence } };
    }

    if (probe && failure && !isOnlyBusy && sinceSuccess >= SUCCESS_MS) {
      if (probe.usedToPass && now - probe.failingSince < LONG_HOLD_MS)
        return byProbe(false, failure, 'A probe failed that it used to pass.');
      if (probe.usedToPass || this.#succeededAt === -Infinity)
        return byProbe(true, failure, 'A probe failed, as it does on some agents that work. A call will tell.');
    }

    const waitingSince = this.#probing?.beganAt ?? now;
    const usualMs = this.#probe ? this.#probe.endedAt - this.#probe.beganAt : 0;
    if (!this.#isUnknown && (now - waitingSince < Math.max(WAIT_MS - 50, 2 * usualMs) || sinceSuccess < HOLD_MS))
      return { isUp: true };
    const trouble = { since: waitingSince, reason: 'No answer has come yet', evidence: 'A probe is under way.' };
    return { isUp: !this.#isUnknown, trouble };
  }

  /** One caller gets all the failures, and the agent has lately worked for another. */
  #failsOneCaller({ caller, hasOtherCallers }: Streak, now: number): boolean {
    const succeededAt = caller === this.#succeededFor ? this.#otherSucceededAt : this.#succeededAt;
    return !hasOtherCallers && now - succeededAt < MEMORY_MS;
  }
}

function describe({ calls }: Streak): string {
  return calls === 1 ? 'Its last call failed' : `Its last ${calls.toLocaleString('en-US')} calls failed`;
}
