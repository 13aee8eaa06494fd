import type { AgentInterface } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { isLoopback, isUnspecified } from '../model/hosts.js';

/** Decides where calls, and so credentials, may go. */
export class OriginPolicy {
  readonly #allowed: URL[];

  /** `given` is the URL that the user named. With none, the user supplied the card itself, and so its addresses. */
  constructor(
    private readonly given: URL | undefined,
    allowOrigins: readonly string[] = [],
  ) {
    this.#allowed = [...(given ? [given] : []), ...allowOrigins.map(parseOrigin)];
  }

  readonly check = (url: URL): void => {
    if (!this.#allowed.some(({ origin }) => origin === url.origin)) throw refusal('The agent redirects to', url);
  };

  /** The address at which to call an interface of a card that came from `cardUrl`. It throws for a foreign one. */
  admit({ url }: AgentInterface, cardUrl: URL | undefined, warn: (warning: string) => void): string {
    const named = new URL(url);
    if (!this.given) this.#allowed.push(named);
    if (this.#allowed.some(({ origin }) => origin === named.origin)) return url;
    if (!cardUrl || !(isLoopback(named.hostname) || isUnspecified(named.hostname)))
      throw refusal('The card names', named);
    warn(
      `The card names ${named.origin}, an address on the agent's own machine, so ${cardUrl.origin} is used in its place`,
    );
    return cardUrl.origin + named.pathname + named.search;
  }
}

export function parseOrigin(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new TypeError('An origin must be like https://agent.example.com');
  return new URL(text);
}

function refusal(what: string, { origin }: URL): A2aError {
  const advice = `If you trust it with your credentials, pass --allow-origin ${origin} (in code, allowOrigins)`;
  return new A2aError('INVALID_AGENT_CARD', `${what} another origin than the one given. ${advice}`);
}
