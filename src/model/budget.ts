import { type A2aError, ownError } from './errors.js';

/** A call that holds no more than this is not counted, and so is never refused. Its socket costs about as much. */
export const UNCOUNTED_BYTES = 8 * 1024;
const SMALL_BYTES = 2 ** 20;
/** Building a JSON value takes about as much memory as this many bytes of text do. */
export const BYTES_PER_VALUE = 12;

// How far past the budget each kind of holder may go, so that large new requests are the first to be refused.
const OWED_SHARE = 1.25;
const SMALL_SHARE = 1.5;

/** What all the calls and tasks of a process may hold at once. */
export class Budget {
  bytes = 0;
  tasks = 0;
  /** Streams, and sends that wait. */
  openCalls = 0;

  constructor(
    readonly maxBytes: number,
    readonly maxTasks: number,
    readonly maxOpenCalls: number,
  ) {}

  /** A request must leave room for an answer that repeats it. */
  get maxRequestBytes(): number {
    return Math.floor(this.maxBytes * 0.6);
  }

  /** Whether a holder that makes no progress should give way. */
  get isShort(): boolean {
    return this.bytes > this.maxBytes / 2;
  }
}

/** One call's share of a budget. Each method that takes more throws a 503 if there is no room, and then takes nothing. */
export class Reservation {
  /** An agent has accepted the call's message, so an answer is owed. An error must not invite a retry now. */
  isOwed = false;
  #held = 0;
  #answer = 0;
  #counted = 0;
  #holders = 1;
  #hasTaskSlot = false;
  #isOpen = false;

  constructor(readonly budget: Budget) {}

  /** The bytes of the request, and of the task that it runs. */
  get held(): number {
    return this.#held;
  }

  /** Sets `held`. If it is known to grow to `expected`, there must be room for that now. */
  hold(bytes: number, expected = bytes): void {
    this.#requireRoom(Math.max(bytes, expected));
    // Work that outlives its call would never give it back.
    this.#held = this.#holders > 0 ? bytes : 0;
    this.#count();
  }

  /** Adds to `held` what an agent has made. That is on the heap, so even a holder that is alone has a limit. */
  grow(bytes: number): void {
    if (this.#held + bytes > this.budget.maxBytes * OWED_SHARE) throw noRoomForAnswer();
    this.hold(this.#held + bytes);
  }

  /** Counts more bytes of an answer, or with a negative number fewer. An answer is made of what is held, so the larger counts. */
  addAnswer(bytes: number, mayRefuse = true): void {
    if (mayRefuse) this.#requireRoom(this.#answer + bytes);
    this.#answer += bytes;
    this.#count();
  }

  /** Counts a call that may stay open for long. */
  open(): void {
    if (this.budget.openCalls >= this.budget.maxOpenCalls) throw busy('it has as many calls open as it may');
    this.budget.openCalls++;
    this.#isOpen = true;
  }

  takeTaskSlot(): void {
    if (this.#hasTaskSlot) return;
    if (this.budget.tasks >= this.budget.maxTasks) throw busy('it runs as many tasks as it may');
    this.budget.tasks++;
    this.#hasTaskSlot = true;
  }

  /** The task's slot, and what is held, then stay until `endTask`, though the call may end first. */
  beginTask(): void {
    this.#holders++;
  }

  endTask(): void {
    this.#freeTaskSlot();
    this.#leave();
  }

  /** The call is over. An answer that is still on its way stays counted. */
  release(): void {
    if (this.#isOpen) this.budget.openCalls--;
    this.#isOpen = false;
    this.#leave();
  }

  #leave(): void {
    if (--this.#holders > 0) return;
    this.#freeTaskSlot();
    this.hold(0);
  }

  #freeTaskSlot(): void {
    if (this.#hasTaskSlot) this.budget.tasks--;
    this.#hasTaskSlot = false;
  }

  #requireRoom(bytes: number): void {
    if (bytes <= Math.max(this.#counted, UNCOUNTED_BYTES)) return;
    const { maxBytes } = this.budget;
    const others = this.budget.bytes - this.#counted;
    const share = bytes <= SMALL_BYTES ? SMALL_SHARE : this.isOwed ? OWED_SHARE : 1;
    // Waiting would not help a holder that is nearly alone. Its own limits bound it.
    if (others <= maxBytes / 4 || others + bytes <= maxBytes * share) return;
    throw this.isOwed ? noRoomForAnswer() : busy('its memory for calls in flight is taken');
  }

  #count(): void {
    const bytes = Math.max(this.#held, this.#answer);
    const counted = bytes > UNCOUNTED_BYTES ? bytes : 0;
    this.budget.bytes += counted - this.#counted;
    this.#counted = counted;
  }
}

function noRoomForAnswer(): A2aError {
  return ownError('INTERNAL_ERROR', 'The agent took the message, but the server has no memory left for its answer');
}

const BUSY = 'The server is busy';

/** Refuses a call that has not run, and may be made again soon. */
export function busy(reason: string): A2aError {
  return ownError('UNAVAILABLE', `${BUSY}: ${reason}. Try again`, { headers: { 'retry-after': '1' } });
}

export function isBusy({ message }: A2aError): boolean {
  return message.startsWith(BUSY);
}
