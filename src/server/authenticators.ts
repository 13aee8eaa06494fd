import type { FetchImplementation } from 'jose';
import type { Authenticate } from '../model/caller.js';
import { ownError } from '../model/errors.js';
import { sha256 } from '../model/hash.js';
import type { HeaderMap } from '../model/headers.js';
import { getHeader } from '../model/headers.js';
import { remoteKeySet, withEachKey } from './key-rotation.js';

/** Takes a key in `X-API-Key`, or as a bearer token. `keys` has each caller's key by the caller's id. */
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

export interface JwtOptions {
  jwksUrl: string;
  issuer: string;
  audience: string;
}

/** Takes a bearer JWT that is signed by one of the issuer's keys and has not expired. Its `sub` is the caller. */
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

/** Takes a caller whom any one of these takes. */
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
