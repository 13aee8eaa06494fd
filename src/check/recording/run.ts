import { answerTimedOut } from '../../bindings/http/errors.js';
import type { Wire } from '../../bindings/transport.js';
import type { A2aError } from '../../model/errors.js';
import { LAST_EVENT } from '../../model/events.js';
import { isObject } from '../../model/json.js';
import { isSettled, isTerminal, type StreamResponse, type TaskStatus } from '../../model/task.js';
import type { HttpAnswer } from './http.js';

export const SEND_OPERATIONS = ['sendMessage', 'sendStreamingMessage'] as const;
export type SendOperation = (typeof SEND_OPERATIONS)[number];

export interface Arrival {
  /** Read as leniently as the gateway would. */
  event: StreamResponse;
  /** Since the request. */
  ms: number;
  /** It is marked as its stream's last. */
  isFinal: boolean;
}

/** One real message, and all that came of it. */
export interface Run {
  wire: Wire;
  isStream: boolean;
  arrivals: Arrival[];
  /** `left-open` after its last event, `paused` with its task, or `unfinished` at the time-out. */
  end: 'closed' | 'left-open' | 'paused' | 'unfinished';
  /** The error that the agent answered with, or the network's. */
  error?: A2aError;
  /** Absent on gRPC. */
  http?: HttpAnswer;
  requestId?: unknown;
}

/** How long a stream may stay open after its task has settled. */
const CLOSE_WAIT_MS = 2000;

/** Times the events of one answer, and gives up on an answer that does not end. */
export class RunWatcher {
  readonly #arrivals: Arrival[] = [];
  readonly #began = performance.now();
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  #timer: NodeJS.Timeout;
  #status: TaskStatus | undefined;

  constructor(private readonly timeoutMs: number) {
    this.#timer = setTimeout(() => this.#controller.abort(), timeoutMs);
  }

  /** `json` is the event as it came. The model cannot tell a `final` that was sent from one that its state implies. */
  readonly take = (event: StreamResponse, json?: unknown): undefined => {
    const wasSettled = this.#hasState(isSettled);
    this.#arrivals.push({ event, ms: performance.now() - this.#began, isFinal: saysFinal(event, json) });
    this.#status = statusIn(event) ?? this.#status;
    if (wasSettled || !this.#hasState(isSettled)) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#controller.abort(), Math.min(CLOSE_WAIT_MS, this.timeoutMs));
  };

  /** `failure` is how the request ended, unless it ended well. */
  finish(failure: A2aError | undefined): Pick<Run, 'arrivals' | 'end' | 'error'> {
    clearTimeout(this.#timer);
    const arrivals = this.#arrivals;
    const last = arrivals.at(-1);
    if (!this.signal.aborted) return { arrivals, end: 'closed', error: failure };
    if (!last) return { arrivals, end: 'unfinished', error: answerTimedOut(this.timeoutMs) };
    const isLoneMessage = last.event.message && this.timeoutMs - last.ms > Math.min(CLOSE_WAIT_MS, this.timeoutMs / 2);
    if (this.#hasState(isTerminal) || last.isFinal || isLoneMessage) return { arrivals, end: 'left-open' };
    return { arrivals, end: this.#hasState(isSettled) ? 'paused' : 'unfinished' };
  }

  #hasState(isWanted: typeof isSettled): boolean {
    return this.#status !== undefined && isWanted(this.#status.state);
  }
}

export function statusIn({ task, statusUpdate }: StreamResponse): TaskStatus | undefined {
  return (task ?? statusUpdate)?.status;
}

export function lastStatus(arrivals: readonly Arrival[]): TaskStatus | undefined {
  const last = arrivals.findLast(({ event }) => statusIn(event));
  return last && statusIn(last.event);
}

function saysFinal({ statusUpdate }: StreamResponse, json: unknown): boolean {
  if (!isObject(json)) return statusUpdate !== undefined && LAST_EVENT in statusUpdate;
  return (isObject(json.statusUpdate) ? json.statusUpdate : json).final === true;
}
