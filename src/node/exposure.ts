import { isLoopback } from '../model/hosts.js';

/** Throws for a server that strangers could reach and use, unless its operator has said that they may. */
export function requireAuthenticationOrConsent(host: string | undefined, hasEither: boolean): void {
  if (hasEither || isLoopback(host ?? '127.0.0.1')) return;
  throw new TypeError(
    `Listening on ${host} would let anyone use the agent. Set A2A_INTEROP_API_KEYS or --jwks-url, or give it an authenticate hook. To open it to all, pass --allow-anonymous (in code, allowAnonymous)`,
  );
}
