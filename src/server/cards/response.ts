import { CARD_PATH } from '../../model/card.js';
import { getHeader, STREAM_TO_CANCEL_HEADER, splitList, VERSION_HEADER } from '../../model/headers.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { cardFieldsFor } from '../../peers/callers.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { MODEL_VERSION } from '../../wire/versions.js';
import type { Endpoint } from '../endpoint.js';
import { publicUrlOf } from '../http/address.js';
import type { HttpExchange } from '../http/exchange.js';
import { queryStringOf } from '../http/paths.js';
import { callerCluesOf, nearestVersion } from '../negotiation.js';
import { withServerInterfaces } from './interfaces.js';
import { withoutMutualTls } from './security.js';

const FORWARDED_HEADERS = [
  'Forwarded',
  'X-Forwarded-Host',
  'X-Forwarded-Path',
  'X-Forwarded-Port',
  'X-Forwarded-Prefix',
  'X-Forwarded-Proto',
];

/** Answers a request for the public card at `path`, in the shape that its caller reads. */
export async function respondWithCard(exchange: HttpExchange, endpoint: Endpoint, path: string): Promise<void> {
  const { settings } = endpoint;
  const url = publicUrlOf(exchange, endpoint.path, settings);
  const served = await endpoint.agent.card(exchange.headers);
  const { card: own, unknown, isPrivate } = served;
  const { lastModified, isHeld } = endpoint.cardHistory.dateOf(
    served,
    getHeader(exchange.headers, 'if-modified-since'),
  );
  // A client that looks at the earlier path fails on a scheme that it does not know.
  const card = withServerInterfaces(path === CARD_PATH ? own : withoutMutualTls(own), url, endpoint.path, settings);

  const clues = callerCluesOf(exchange.headers, queryStringOf(exchange.url));
  const nearest = nearestVersion(clues.statedVersion, undefined);
  const version = settings.versions.includes(nearest) ? nearest : (settings.versions[0] as ProtocolVersion);
  const forPeer = cardFieldsFor(card, clues);
  const json = {
    ...servingOf(version).card.served(card),
    ...(unknown?.versions.includes(version.id) && unknown.fields),
    ...forPeer.fields,
  };
  // A verifier of 1.0 may turn a hybrid into its own shape first.
  const signatures = await settings.signer?.sign([json, servingOf(MODEL_VERSION).card.pure(card)]);
  const body = stringifyJson({ ...json, signatures });

  const etag = `"${settings.platform.hashLongText(body).slice(0, 27)}"`;
  const variesByProxy = settings.trustProxy && !settings.publicUrl;
  const vary = [
    'A2A-Version',
    ...(forPeer.variesByUserAgent ? ['User-Agent'] : []),
    ...(variesByProxy ? FORWARDED_HEADERS : []),
  ];
  const headers = {
    [VERSION_HEADER]: version.id,
    vary: vary.join(', '),
    etag,
    'last-modified': lastModified,
    'cache-control': isPrivate ? 'private, no-cache' : 'public, max-age=60',
    ...(served.streamToCancel && { [STREAM_TO_CANCEL_HEADER]: 'true' }),
  };
  const tags = splitList(getHeader(exchange.headers, 'if-none-match') ?? '');
  // A tag outranks a date. https://www.rfc-editor.org/rfc/rfc9110#section-13.1.3
  const isUnchanged = tags.length > 0 ? tags.some((tag) => tag === '*' || tag.replace(/^W\//, '') === etag) : isHeld;
  if (isUnchanged) exchange.respond(304, headers);
  else exchange.respond(200, { ...headers, 'content-type': 'application/json' }, body);
}
