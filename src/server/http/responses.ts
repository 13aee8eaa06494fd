import type { RequestRecord } from '../../model/call-record.js';
import { CALLER_LEFT } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { getHeader, VERSION_HEADER } from '../../model/headers.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { REQUEST_ID_HEADER } from '../../model/request-id.js';
import { errorForCaller } from '../../pipeline/observers.js';
import { servingOf } from '../../wire/serving.js';
import { nearestVersion, readStatedVersion } from '../negotiation.js';
import { recordOfRequest } from '../other-requests.js';
import type { ServerSettings } from '../settings.js';
import { checkHost } from './address.js';
import type { HttpExchange } from './exchange.js';
import { queryStringOf } from './paths.js';

/**
 * Runs `respond` for a request that is not a call, such as one for the card. It never rejects: failures are answered
 * and logged. The access log takes those that say what they are `about`.
 */
export async function respondSafely(
  exchange: HttpExchange,
  settings: ServerSettings,
  respond: (record: RequestRecord) => Promise<void>,
  about?: Pick<RequestRecord, 'agent' | 'operation'>,
): Promise<void> {
  const record = recordOfRequest(exchange, settings.trustProxy, about);
  const began = performance.now();
  try {
    checkHost(exchange.headers, settings);
    await respond(record);
  } catch (failure) {
    const error = errorForCaller(failure, exchange.signal);
    if (error === CALLER_LEFT) record.wasAbandoned = true;
    else record.error ??= error;
    const version = nearestVersion(readStatedVersion(exchange.headers, queryStringOf(exchange.url)), undefined);
    const { status, body } = servingOf(version).writeRestError(error);
    respondWithJson(exchange, status, body, {
      [VERSION_HEADER]: version.id,
      vary: 'A2A-Version',
      ...error.headers,
      [REQUEST_ID_HEADER]: record.requestId,
    });
  }
  record.durationMs = performance.now() - began;
  if (about || record.error) settings.callLog.callEnded(record);
}

/** Whether the request is a browser's for a page. */
export function wantsPage({ headers }: HttpExchange): boolean {
  return /(^|,)\s*text\/html\b(?![^,]*;\s*q=0(\.0*)?\s*(,|$))/i.test(getHeader(headers, 'accept') ?? '');
}

export function respondWithJson(exchange: HttpExchange, status: number, json: unknown, headers?: HeaderMap): void {
  const all = { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers };
  exchange.respond(status, all, stringifyJson(json));
}
