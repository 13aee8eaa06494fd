import type { ClientAuth } from 'oauth4webapi';
import { isFileValue, OAUTH_METHODS, type OAuthOptions, type TlsOptions } from '../../model/credentials.js';
import { A2aError, ownError } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { BoundedCache } from '../bounded-cache.js';
import { undiciClient } from '../http/client.js';
import { fetchWith } from '../http/fetch.js';
import { ONE_LINE, secretFile, type Warn } from './files.js';
import { secureContextSource } from './tls.js';
import { type Token, TokenCache } from './token-cache.js';

type AuthMethod = (typeof OAUTH_METHODS)[number];

const TIMEOUT_MS = 10_000;
/** Only these are repeated to callers, since any other text may quote the request. https://www.rfc-editor.org/rfc/rfc6749#section-5.2 */
const ERROR_CODES =
  /^(invalid_(request|client|grant|scope|target|resource)|unauthorized_client|unsupported_grant_type|access_denied)$/;

const caches = new BoundedCache<TokenCache>();

/** Throws for settings that cannot be used. Equal settings share a token, across conversations and reloads. */
export function tokensFor(oauth: OAuthOptions, tls: TlsOptions | undefined): TokenCache {
  return caches.get(JSON.stringify([oauth, tls]), () => {
    checkOptions(oauth, tls);
    return new TokenCache(tokenRequester({ ...oauth }, tls));
  });
}

function checkOptions(
  { tokenUrl, clientId, clientSecret, authMethod }: OAuthOptions,
  tls: TlsOptions | undefined,
): void {
  const url = URL.canParse(tokenUrl) ? new URL(tokenUrl) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new TypeError('oauth.tokenUrl must be an http(s) URL with no credentials in it');
  if (typeof clientId !== 'string' || !clientId) throw new TypeError('oauth.clientId is missing or empty');
  const hasSecret = isFileValue(clientSecret) || (typeof clientSecret === 'string' && clientSecret !== '');
  if (!hasSecret && (clientSecret !== undefined || !tls?.cert))
    throw new TypeError('oauth.clientSecret is missing or empty');
  if (authMethod !== undefined && !OAUTH_METHODS.includes(authMethod))
    throw new TypeError(`oauth.authMethod must be ${OAUTH_METHODS.join(' or ')}`);
}

function tokenRequester(options: OAuthOptions, tls: TlsOptions | undefined): (warn: Warn) => Promise<Token> {
  const { tokenUrl, clientId, clientSecret, scopes = [], audience, resource, authMethod } = options;
  const file = isFileValue(clientSecret) ? secretFile('oauth.clientSecret', clientSecret.file, ONE_LINE) : undefined;
  // An agent with a private certificate authority often has a public token server.
  const context = tls && /^https:/i.test(tokenUrl) ? secureContextSource(tls, true) : undefined;
  const server = { issuer: tokenUrl, token_endpoint: tokenUrl };
  const client = { client_id: clientId };
  const fields = Object.entries({ scope: [scopes].flat().join(' '), audience, resource });
  const parameters = fields.filter((field): field is [string, string] => Boolean(field[1]));
  let methods: readonly AuthMethod[] = authMethod ? [authMethod] : OAUTH_METHODS.slice(clientSecret ? 0 : 1);

  async function request(warn: Warn): Promise<Token> {
    const oauth = await import('oauth4webapi');
    const secret = file?.get(warn, 0) ?? (clientSecret as string | undefined);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const authFor = (method: AuthMethod) =>
      !secret
        ? oauth.TlsClientAuth()
        : method === 'client_secret_post'
          ? oauth.ClientSecretPost(secret)
          : basicAuth(secret);

    let failure: A2aError | undefined;
    for (const method of methods) {
      const response = await oauth.clientCredentialsGrantRequest(server, client, authFor(method), parameters, {
        signal,
        [oauth.allowInsecureRequests]: true,
        [oauth.customFetch]: (url, init) => fetchWith((sent) => undiciClient(sent, context?.(warn)), url, init),
      });
      const { status } = response;
      const body: unknown = await response.json().catch(() => undefined);
      const json = isObject(body) ? body : {};
      if (status !== 200) {
        if (![400, 401, 403].includes(status)) throw refusal(status, json.error);
        // `invalid_scope` shows that the server accepted the secret, so it is the more useful error to report.
        if (!failure || json.error === 'invalid_scope') failure = refusal(status, json.error);
        continue;
      }
      // An ID token is of no use here, and would be checked against an issuer that is not known.
      const withoutIdToken = Response.json({ ...json, id_token: undefined });
      const token = await oauth.processClientCredentialsResponse(server, client, withoutIdToken).catch(() => undefined);
      if (token?.token_type !== 'bearer' || !ONE_LINE.pattern.test(token.access_token))
        throw ownError('UNAVAILABLE', "The token server's answer holds no bearer token", { httpStatus: 502 });
      methods = [method, ...methods.filter((other) => other !== method)];
      return {
        value: token.access_token,
        lifetimeMs: token.expires_in === undefined ? undefined : token.expires_in * 1000,
      };
    }
    throw failure;
  }

  return (warn) => request(warn).catch((error) => Promise.reject(toTokenError(error)));
}

/**
 * oauth4webapi's Basic authentication also percent-encodes `-`, `_` and `.`, which fails with servers that do not
 * decode.
 */
function basicAuth(secret: string): ClientAuth {
  return (_server, { client_id }, _body, headers) =>
    headers.set('authorization', `Basic ${btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(secret)}`)}`);
}

function refusal(status: number, code: unknown): A2aError {
  const detail = typeof code === 'string' && ERROR_CODES.test(code) ? ` (${code})` : '';
  return ownError('UNAVAILABLE', `The token server answered HTTP ${status}${detail}`, {
    httpStatus: status === 429 || status >= 500 ? 503 : 502,
  });
}

/** The HTTP client's errors say "the agent". This rewords them to name the token server. */
function toTokenError(error: unknown): A2aError {
  const isTimeout = (error as Error).name === 'TimeoutError';
  const reason =
    error instanceof A2aError
      ? error.message.replace(/^The agent/, 'The token server').replace('; the request may have run', '')
      : `The token server ${isTimeout ? `did not answer within ${TIMEOUT_MS / 1000} s` : 'gave no usable answer'}`;
  return ownError('UNAVAILABLE', `There is no OAuth token for the agent. ${reason}`, {
    httpStatus: error instanceof A2aError && error.httpStatus === 502 ? 502 : 503,
  });
}
