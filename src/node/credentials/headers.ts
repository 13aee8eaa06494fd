import type { HttpClient } from '../../bindings/http/request.js';
import { raceSignal } from '../../model/async.js';
import { type Handler, isSend, watchCall } from '../../model/call.js';
import { type CredentialOptions, isFileValue } from '../../model/credentials.js';
import { hasCode } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { ONE_LINE, secretFile } from './files.js';
import { tokensFor } from './oauth.js';

const BEARER = 'Bearer ';

/** A header whose value changes. Given a value that the agent has refused, it looks for a newer one. */
interface HeaderSource {
  name: string;
  get(refused: string | undefined): string | Promise<string>;
}

/** Adds a token, and the headers that come from files, to each request to one agent. */
export class CredentialHeaders {
  readonly #sources: HeaderSource[] = [];

  /** Throws for settings that cannot be used. */
  constructor({ headers = {}, oauth, tls, onWarning }: CredentialOptions) {
    for (const [name, value] of Object.entries(headers)) {
      if (oauth && value !== undefined && name.toLowerCase() === 'authorization')
        throw new TypeError('oauth sets the Authorization header, so it cannot go with another, or with a token');
      if (!isFileValue(value)) continue;
      const file = secretFile(`the header ${name}`, value.file, ONE_LINE);
      const prefix = value.prefix ? `${value.prefix.trim()} ` : '';
      const get = (refused?: string) => prefix + file.get(onWarning, refused ? 0 : undefined);
      this.#sources.push({ name: name.toLowerCase(), get });
    }
    if (!oauth) return;
    const tokens = tokensFor(oauth, tls);
    const get = async (refused?: string) =>
      BEARER + (await (refused ? tokens.replace(refused.slice(BEARER.length), onWarning) : tokens.get(onWarning)));
    this.#sources.push({ name: 'authorization', get });
  }

  /**
   * Retries a request once after a 401, with renewed credentials. That is safe, since a 401 means that it did not run.
   */
  aroundHttp(client: HttpClient): HttpClient {
    if (this.#sources.length === 0) return client;
    return async (request) => {
      const headers = await this.#add(request);
      const answer = await client({ ...request, headers });
      const renewed = answer.status === 401 && (await this.#renew(request, headers));
      return renewed ? client({ ...request, headers: renewed }) : answer;
    };
  }

  /**
   * A gRPC call can fail as unauthenticated after it was accepted. A message may have run by then, so it is not
   * retried, and the renewed credentials serve the next call.
   */
  aroundGrpc(transport: Handler): Handler {
    if (this.#sources.length === 0) return transport;
    return async (given) => {
      const { call, isAccepted, hasBegun } = watchCall(given);
      const headers = await this.#add(call);
      try {
        return await transport({ ...call, headers });
      } catch (error) {
        if (!hasCode(error, 'UNAUTHENTICATED')) throw error;
        const renewing = this.#renew(call, headers);
        const mayHaveRun = hasBegun() || (isSend(call) && isAccepted());
        const renewed = await (mayHaveRun ? renewing.catch(() => undefined) : renewing);
        if (mayHaveRun || !renewed) throw error;
        return transport({ ...call, headers: renewed });
      }
    };
  }

  /** A request's own header wins, as it does over a fixed one. */
  async #add({ headers: own, signal }: { headers: HeaderMap; signal?: AbortSignal }, refused?: HeaderMap) {
    const headers = { ...own };
    for (const { name, get } of this.#sources)
      headers[name] ??= await raceSignal(Promise.resolve(get(refused?.[name] as string | undefined)), signal);
    return headers;
  }

  /** Resolves with nothing if there are no other credentials to try. */
  async #renew(request: { headers: HeaderMap; signal?: AbortSignal }, refused: HeaderMap) {
    const headers = await this.#add(request, refused);
    return this.#sources.some(({ name }) => headers[name] !== refused[name]) ? headers : undefined;
  }
}
