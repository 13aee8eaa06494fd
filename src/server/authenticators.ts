import type { FetchImplementation } from 'jose';
import type { Authenticate } from '../model/caller.js';
import { ownError } from '../model/errors.js';
import { sha256 } from '../model/hash.js';
import type { HeaderMap } from '../model/headers.js';
import { getHeader } from '../model/headers.js';
import { remoteKeySet, withEachKey } from './key-rotation.js';

/**
 * Authenticates callers by an API key, sent in `X-API-Key` or as a bearer token. `keys` maps each caller's id to its
 * key, or to several keys during a rotation.
 *
 * @example
 * import { apiKeyAuth, toA2a } from 'a2a-interop/server';
 *
 * const a2a = toA2a(
 *   { card: { name: 'Greeter', description: 'Greets its caller' }, run: ({ caller }) => `Hello, ${caller?.id}` },
 *   { authenticate: apiKeyAuth({ alice: process.env.ALICE_KEY ?? '' }) }, // An empty key throws.
 * );
 * await a2a.listen(8080);
 */
export function apiKeyAuth(keys: Record<string, string | string[]>): Authenticate {
  const pairs = Object.entries(keys).flatMap(([id, own]) => [own].flat().map((key) => ({ id, key })));
  if (pairs.length === 0 || pairs.some(({ key }) => !key)) throw new TypeError('An API key is missing or empty');
  // Looking up a hash takes no longer for a guess that is nearly right.
  const callers = new Map(pairs.map(({ id, key }) => [sha256(key), id]));
  if (callers.size < pairs.length) throw new TypeError('The same API key is given twice');
  const authenticate: Authenticate = ({ headers }) =>
    callers.get(sha256(getHeader(headers, 'x-api-key') ?? bearerToken(headers) ?? ''));
  authenticate.securitySchemes = {
    apiKey: { apiKeySecurityScheme: { location: 'header', name: 'X-API-Key' } },
    bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } },
  };
  return authenticate;
}

/** The options of `jwtAuth`. */
export interface JwtOptions {
  /** The URL of the issuer's public keys, as a JSON Web Key Set. */
  jwksUrl: string;
  /** The value that a token's `iss` must have. */
  issuer: string;
  /** The value that a token's `aud` must have or include. */
  audience: string;
}

/**
 * Authenticates callers by a bearer JWT. The token must be signed by one of the issuer's keys, name the audience, and
 * have an `exp` in the future. Its `sub` becomes the caller's id.
 *
 * @example
 * import { type HostOptions, jwtAuth } from 'a2a-interop/server';
 *
 * export const options: HostOptions = {
 *   authenticate: jwtAuth({
 *     jwksUrl: 'https://login.example.com/.well-known/jwks.json',
 *     issuer: 'https://login.example.com/',
 *     audience: 'weather-agent',
 *   }),
 * };
 */
export function jwtAuth(options: JwtOptions): Authenticate {
  return createJwtAuth(options);
}

/** @internal */
export function createJwtAuth(
  { jwksUrl, issuer, audience }: JwtOptions,
  fetchKeys?: FetchImplementation,
): Authenticate {
  if (!issuer || !audience || !URL.canParse(jwksUrl))
    throw new TypeError('JWT authentication needs a JWKS URL, an issuer and an audience');
  const keys = remoteKeySet(new URL(jwksUrl), fetchKeys);
  const authenticate: Authenticate = async ({ headers }) => {
    const token = bearerToken(headers);
    if (!token) return undefined;
    const { jwtVerify } = await import('jose');
    try {
      const rules = { issuer, audience, requiredClaims: ['sub', 'exp'], clockTolerance: 5 };
      const { payload } = await jwtVerify(token, keys, rules).catch((error) =>
        withEachKey(error, (key) => jwtVerify(token, key, rules)),
      );
      return { id: payload.sub as string, issuer, claims: payload };
    } catch (cause) {
      const isTokensFault = /^ERR_(JWT|JWS)_|^ERR_JOSE_(ALG_)?NOT_|_MATCHING_KEYS?$/.test(
        (cause as { code?: string }).code ?? '',
      );
      if (isTokensFault) return undefined;
      throw ownError('UNAVAILABLE', "The token cannot be checked, because the issuer's keys cannot be fetched", {
        cause,
      });
    }
  };
  authenticate.securitySchemes = { bearer: { httpAuthSecurityScheme: { scheme: 'bearer', bearerFormat: 'JWT' } } };
  return authenticate;
}

/**
 * Combines ways to authenticate. They are tried in order, and the first that accepts the request identifies the caller.
 */
export function anyAuth(...alternatives: Authenticate[]): Authenticate {
  const authenticate: Authenticate = async (request) => {
    let failure: unknown;
    for (const alternative of alternatives) {
      try {
        const result = await alternative(request);
        if (result) return result;
      } catch (error) {
        failure ??= error;
      }
    }
    if (failure) throw failure;
    return undefined;
  };
  authenticate.securitySchemes = Object.assign({}, ...alternatives.map(({ securitySchemes }) => securitySchemes));
  return authenticate;
}

function bearerToken(headers: HeaderMap): string | undefined {
  return /^Bearer +(\S+)$/i.exec(getHeader(headers, 'authorization') ?? '')?.[1];
}
