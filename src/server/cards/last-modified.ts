import { stringifyJson } from '../../model/json/stringify.js';
import type { ServedCard } from '../served-agent.js';

/** When one agent's card last changed, as far as this process has seen. */
export class CardHistory {
  #text: string | undefined;
  /** In whole seconds, as HTTP counts. */
  #changedAt = -Infinity;

  /** The `Last-Modified` of `card`, and whether a caller with this `If-Modified-Since` has it already. */
  dateOf({ card, unknown }: ServedCard, ifModifiedSince = ''): { lastModified: string; isHeld: boolean } {
    const now = Math.floor(Date.now() / 1000);
    const text = stringifyJson([card, unknown]);
    // A second change within one second counts from the next, so that no date stands for two cards.
    if (text !== this.#text) [this.#text, this.#changedAt] = [text, this.#changedAt >= now ? now + 1 : now];
    return {
      lastModified: new Date(Math.min(this.#changedAt, now) * 1000).toUTCString(),
      // `Date.parse` would make a date of nearly anything.
      isHeld: ifModifiedSince.endsWith(' GMT') && Date.parse(ifModifiedSince) / 1000 >= this.#changedAt,
    };
  }
}
