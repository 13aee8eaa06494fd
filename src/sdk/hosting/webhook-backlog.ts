import { type Budget, Reservation } from '../../model/budget.js';
import type { StreamResponse } from '../../model/task.js';

const MAX_EVENTS = 10_000;
/** Each webhook may hold this many small events, whatever the others hold. */
const SMALL_EVENTS = 16;
const SMALL_BYTES = 1024;

/** The bytes of the events that wait for all webhooks, by host. */
export class BacklogMemory {
  readonly #hosts = new Map<string, number>();
  readonly #reservation: Reservation;
  #bytes = 0;

  constructor(budget: Budget) {
    this.#reservation = new Reservation(budget);
  }

  /**
   * One host may use an eighth of the budget and all hosts a quarter, so that a host that hangs starves nothing else.
   */
  hasRoom(host: string, bytes: number): boolean {
    const { budget } = this.#reservation;
    const { maxBytes } = budget;
    return (
      (this.#hosts.get(host) ?? 0) < maxBytes / 8 && this.#bytes < maxBytes / 4 && budget.bytes + bytes <= maxBytes
    );
  }

  /** Counts more bytes, or with a negative number fewer. */
  add(host: string, bytes: number): void {
    const held = (this.#hosts.get(host) ?? 0) + bytes;
    if (held > 0) this.#hosts.set(host, held);
    else this.#hosts.delete(host);
    this.#bytes += bytes;
    this.#reservation.addAnswer(bytes, false);
  }
}

/** The events that one webhook has yet to get. Past its bounds, the task as it stands takes the place of the rest. */
export class Backlog {
  readonly #entries: { event: StreamResponse; host: string; bytes: number }[] = [];
  /** It stays so once it has overflowed, since a task that is loaded later may already hold the next event. */
  #hasOverflowed = false;
  #owesTask = false;

  constructor(private readonly memory: BacklogMemory) {}

  add(event: StreamResponse, bytes: number, host: string): void {
    const { length } = this.#entries;
    const isSmall = bytes <= SMALL_BYTES && length < SMALL_EVENTS;
    this.#hasOverflowed ||= !isSmall && (length >= MAX_EVENTS || !this.memory.hasRoom(host, bytes));
    if (this.#hasOverflowed) {
      this.#owesTask = true;
      return;
    }
    this.#entries.push({ event, host, bytes });
    this.memory.add(host, bytes);
  }

  /** Gives `post` each event in turn, or nothing for the task as it stands, until none is left. `post` must not reject. */
  async drain(post: (event?: StreamResponse) => Promise<void>, onEmpty: () => void): Promise<void> {
    for (let entry = this.#entries.shift(); entry; entry = this.#entries.shift()) {
      await post(entry.event);
      this.memory.add(entry.host, -entry.bytes);
    }
    while (this.#owesTask) {
      this.#owesTask = false;
      await post();
    }
    onEmpty();
  }
}
