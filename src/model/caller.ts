import type { SecurityScheme } from './card.js';
import type { HeaderMap } from './headers.js';

/** The user or program that made a call, as the server has authenticated it. */
export interface Caller {
  /** Identifies the caller. Each task belongs to the caller that created it. */
  id: string;
  /** Who issued the id, such as a JWT's `iss`. The same id from another issuer is a different caller. */
  issuer?: string;
  /** Anything else that the agent should know, such as a token's claims. */
  claims?: Record<string, unknown>;
}

/** The parts of a request that an `Authenticate` function can read. */
export interface AuthenticationRequest {
  /** The HTTP headers or gRPC metadata, with names in lower case. */
  headers: HeaderMap;
  /** The parameters in the URL's query string. */
  query: URLSearchParams;
}

/**
 * What an `Authenticate` function returns: a `Caller` or just an id to accept the call, and anything else to reject it.
 */
export type AuthenticationResult = Caller | string | undefined | null | false;

/**
 * A function that identifies the caller of each request. `apiKeyAuth` and `jwtAuth` make one, or you can write your
 * own.
 */
export interface Authenticate {
  /** Returns the caller or its id. Returning nothing, or throwing, rejects the call. */
  (request: AuthenticationRequest): AuthenticationResult | Promise<AuthenticationResult>;
  /** The schemes to declare in the agent's card, so that clients know how to authenticate. */
  securitySchemes?: Record<string, SecurityScheme>;
}
