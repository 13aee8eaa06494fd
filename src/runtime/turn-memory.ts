import type { Reservation } from '../model/budget.js';
import { sizeOf } from '../model/json/raw.js';
import { sizeOfParts } from '../model/parts.js';
import type { StreamResponse } from '../model/task.js';

export class OutOfMemory extends Error {}

/** What an event costs besides its content, so that endless empty ones are bounded too. */
const EVENT_BYTES = 8;

/** Counts a running turn against the server's budget, with what its agent has yielded and not replaced. */
export class TurnMemory {
  #artifactSizes: Map<string, number> | undefined;

  constructor(private readonly reservation: Reservation) {
    reservation.beginTask();
  }

  /** It throws `OutOfMemory` if the task cannot grow by this event, whose content has `size`. */
  add({ artifactUpdate, statusUpdate }: StreamResponse, size: number): void {
    if (statusUpdate && !statusUpdate.status.message) return;
    let growth = size + EVENT_BYTES;
    if (artifactUpdate) {
      const { artifactId } = artifactUpdate.artifact;
      this.#artifactSizes ??= new Map();
      const before = this.#artifactSizes.get(artifactId) ?? 0;
      if (!artifactUpdate.append) growth -= before;
      this.#artifactSizes.set(artifactId, before + growth);
    }
    this.grow(growth);
  }

  grow(bytes: number): void {
    try {
      this.reservation.grow(bytes);
    } catch {
      throw new OutOfMemory();
    }
  }

  release(): void {
    this.reservation.endTask();
  }
}

export function sizeOfEvent({ artifactUpdate, statusUpdate, message }: StreamResponse): number {
  const content = artifactUpdate?.artifact ?? statusUpdate?.status.message ?? message;
  return sizeOfParts(content?.parts ?? []) + (sizeOf(content?.metadata) ?? 0);
}
