import type { HeaderMap } from '../../model/headers.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { explainFailure } from '../../pipeline/logging.js';
import { servingOf } from '../../wire/serving.js';
import { nearestVersion, readStatedVersion } from '../negotiation.js';
import type { ServerSettings } from '../settings.js';
import { checkHost } from './address.js';
import type { HttpExchange } from './exchange.js';
import { queryStringOf } from './paths.js';

/** Runs `respond` for a request that is not a call, such as one for the card. It never rejects: failures are answered. */
export async function respondSafely(
  exchange: HttpExchange,
  settings: ServerSettings,
  respond: () => Promise<void>,
): Promise<void> {
  try {
    checkHost(exchange.headers, settings);
    await respond();
  } catch (failure) {
    const error = explainFailure(failure, exchange.signal, settings.log, {});
    const version = nearestVersion(readStatedVersion(exchange.headers, queryStringOf(exchange.url)), undefined);
    const { status, body } = servingOf(version).writeRestError(error);
    respondWithJson(exchange, status, body, { [VERSION_HEADER]: version.id, vary: 'A2A-Version', ...error.headers });
  }
}

/** Whether the request is a browser's for a page. */
export function wantsPage({ headers }: HttpExchange): boolean {
  return /(^|,)\s*text\/html\b(?![^,]*;\s*q=0(\.0*)?\s*(,|$))/i.test(getHeader(headers, 'accept') ?? '');
}

export function respondWithJson(exchange: HttpExchange, status: number, json: unknown, headers?: HeaderMap): void {
  const all = { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers };
  exchange.respond(status, all, stringifyJson(json));
}
