import { sleep } from '../../model/async.js';
import { type Budget, Reservation, UNCOUNTED_BYTES } from '../../model/budget.js';
import { Semaphore } from '../../model/semaphore.js';

export const MAX_POSTS_PER_HOST = 256;
/** A payload's size is known only once it is loaded, so few are loaded at once. */
const MAX_LOADS = 2;
/** A budget does not tell when it has room again. */
const ROOM_POLL_MS = 50;
/** A payload may grow by this factor between finding room for it and loading it. */
const GROWTH = 1.5;

/** What the posts to one host share, or the posts to all. */
class Share {
  bytes = 0;
  readonly loads = new Semaphore(MAX_LOADS);
}

class Host extends Share {
  readonly sockets = new Semaphore(MAX_POSTS_PER_HOST);
  /** The posts that wait for memory. */
  readonly line = new Semaphore(1);
}

/** Queues webhook posts, so that a host that hangs takes a bounded share of sockets and memory. */
export class PostQueue {
  readonly #hosts = new Map<string, Host>();
  readonly #all = new Share();

  constructor(private readonly budget: Budget) {}

  /** How many posts wait for a socket to the host of `url`. */
  waitingFor(url: string): number {
    return this.#hosts.get(hostOf(url))?.sockets.waiting ?? 0;
  }

  /** Runs `work` once it may use a socket to the host of `url`. `signal` ends this wait, and the turn's own. */
  async inTurn<Result>(url: string, work: (turn: PostTurn) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const name = hostOf(url);
    const host = this.#hosts.get(name) ?? new Host();
    this.#hosts.set(name, host);
    await host.sockets.acquire(signal);
    const turn = new PostTurn(host, this.#all, new Reservation(this.budget), signal);
    try {
      return await work(turn);
    } finally {
      turn.end();
      host.sockets.release();
      if (host.sockets.taken === 0) this.#hosts.delete(name);
    }
  }
}

export function hostOf(url: string): string {
  return new URL(url).origin;
}

/** The right to one socket, and the memory that its payload takes. */
export class PostTurn {
  #bytes = 0;

  constructor(
    private readonly host: Host,
    private readonly all: Share,
    readonly reservation: Reservation,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Like `admit`, for a source that does not count what it loads. One host's loads do not all go before another's. */
  load<Payload extends { bytes: number }>(load: () => Promise<Payload>): Promise<Payload> {
    return this.admit(() => this.host.loads.run(() => this.all.loads.run(load)));
  }

  /** Gives a payload that is counted until the turn ends. One that does not fit is let go, and loaded again when it does. */
  async admit<Payload extends { bytes: number }>(load: () => Promise<Payload>): Promise<Payload> {
    for (;;) {
      const result = await load().then((payload) => (this.#takeAtOnce(payload.bytes) ? payload : payload.bytes));
      if (typeof result !== 'number') return result;
      await this.reserve(result);
    }
  }

  /** Waits until there is room for a payload of this size, and takes it. */
  async reserve(bytes: number): Promise<void> {
    if (this.#takeAtOnce(bytes)) return;
    this.#count(0);
    const { signal } = this;
    await this.host.line.run(async () => {
      while (!this.#take(bytes)) await sleep(ROOM_POLL_MS, { signal, background: true });
    }, signal);
  }

  end(): void {
    this.#count(0);
    this.reservation.release();
  }

  #takeAtOnce(bytes: number): boolean {
    if (bytes > Math.max(UNCOUNTED_BYTES, this.#bytes * GROWTH)) return this.host.line.taken === 0 && this.#take(bytes);
    this.#count(bytes > UNCOUNTED_BYTES ? bytes : 0);
    return true;
  }

  #take(bytes: number): boolean {
    const { maxBytes } = this.reservation.budget;
    const [ofHost, ofAll] = [this.host.bytes - this.#bytes, this.all.bytes - this.#bytes];
    // A host's further posts leave room for other hosts' first, and for calls.
    const fits =
      ofHost === 0 ? ofAll + bytes <= maxBytes : ofHost + bytes <= maxBytes / 4 && ofAll + bytes <= maxBytes / 2;
    // One post may always go, since what fills the budget may be waiting for it.
    const isAlone = ofAll === 0;
    if (!fits && !isAlone) return false;
    try {
      this.#count(bytes, !isAlone);
      return true;
    } catch {
      return false;
    }
  }

  #count(bytes: number, mayRefuse = false): void {
    const added = bytes - this.#bytes;
    this.reservation.addAnswer(added, mayRefuse);
    this.host.bytes += added;
    this.all.bytes += added;
    this.#bytes = bytes;
  }
}
