import type { SecurityScheme } from './card.js';
import type { HeaderMap } from './headers.js';

/** Who is calling, as a server has authenticated them. */
export interface Caller {
  /** Tasks belong to this id. */
  id: string;
  /** Who vouches for the id. The same id from another issuer is another caller. */
  issuer?: string;
  /** Anything else that the agent should know, such as a token's claims. */
  claims?: Record<string, unknown>;
}

export interface AuthenticationRequest {
  /** Names are lower case. On gRPC, these are the call's metadata. */
  headers: HeaderMap;
  query: URLSearchParams;
}

/** A `Caller`, or just an id. Anything else refuses the call. */
export type AuthenticationResult = Caller | string | undefined | null | false;

/** Says who is calling. Throwing refuses the call. */
export interface Authenticate {
  (request: AuthenticationRequest): AuthenticationResult | Promise<AuthenticationResult>;
  /** What the card should say of it. */
  securitySchemes?: Record<string, SecurityScheme>;
}
