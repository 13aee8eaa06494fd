import { hasOwnPort } from '../bindings/index.js';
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
    private readonly hasTlsOption = false,
  ) {
    this.#allowed = [...(given ? [given] : []), ...allowOrigins.map(parseOrigin)];
  }

  readonly check = (url: URL): void => {
    if (!this.#allowed.some(({ origin }) => origin === url.origin)) throw foreignOrigin('The agent redirects to', url);
  };

  /** The address at which to call an interface of a card that came from `cardUrl`. It throws for a foreign one. */
  admit(offered: AgentInterface, cardUrl: URL | undefined, warn: (warning: string) => void): string {
    if (!this.given) return this.trust(offered);
    const isGrpc = hasOwnPort(offered.protocolBinding);
    const named = this.#addressOf(offered);
    // gRPC has a port of its own, so the host is enough, provided that TLS is not given up on the way.
    const admits = ({ origin, hostname, protocol }: URL) =>
      origin === named.origin ||
      (isGrpc && hostname === named.hostname && (protocol === 'http:' || named.protocol === 'https:'));
    if (this.#allowed.some(admits)) return isGrpc ? named.origin : offered.url;
    if (!cardUrl || !(isLoopback(named.hostname) || isUnspecified(named.hostname)))
      throw foreignOrigin('The card names', named);
    const origin = isGrpc
      ? `${cardUrl.protocol}//${cardUrl.hostname}:${named.port || (named.protocol === 'https:' ? 443 : 80)}`
      : cardUrl.origin;
    warn(`The card names ${named.origin}, an address on the agent's own machine, so ${origin} is used in its place`);
    return isGrpc ? origin : origin + named.pathname + named.search;
  }

  /** For an address that the user gave. */
  trust(offered: AgentInterface): string {
    const named = this.#addressOf(offered);
    this.#allowed.push(named);
    return hasOwnPort(offered.protocolBinding) ? named.origin : offered.url;
  }

  /** A gRPC address is often a bare `host:port`. It has TLS if the card came with TLS, or from a user who set `tls`, or if its port is 443. */
  #addressOf({ url, protocolBinding }: AgentInterface): URL {
    if (!hasOwnPort(protocolBinding)) return new URL(url);
    const [, scheme, rest = ''] = /^(?:(\w+):\/\/\/?)?(.*)$/.exec(url) ?? [];
    const expectsTls = this.given ? this.given.protocol === 'https:' : this.hasTlsOption;
    const isTls = scheme && scheme !== 'dns' ? /s$/i.test(scheme) : expectsTls || rest.endsWith(':443');
    const address = `${isTls ? 'https' : 'http'}://${rest}`;
    if (!URL.canParse(address))
      throw new A2aError('INVALID_AGENT_CARD', 'The card names a gRPC address that is not a host and port');
    return new URL(address);
  }
}

export function parseOrigin(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new TypeError('An origin must be like https://agent.example.com');
  return new URL(text);
}

function foreignOrigin(what: string, { origin }: URL): A2aError {
  const advice = `If you trust it with your credentials, pass --allow-origin ${origin} (in code, allowOrigins)`;
  return new A2aError('INVALID_AGENT_CARD', `${what} another origin than the one given. ${advice}`);
}
