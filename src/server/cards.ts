import { createHash } from 'node:crypto';
import { header, items, VERSION_HEADER } from '../bindings/headers.js';
import type { AgentCard, AgentInterface } from '../model/card.js';
import { mapValues } from '../model/json.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { stringifyJson } from '../wire/json.js';
import { VERSIONS } from '../wire/versions.js';
import type { Exchange } from './exchange.js';
import { nearestVersion } from './negotiation.js';
import type { CardSource, ServerSettings } from './served-agent.js';

/** The card with this server's interfaces in place of its own. That voids its signatures, so they go. */
export function advertise(
  card: AgentCard,
  url: string,
  agentPath: string,
  { versions, grpc }: ServerSettings,
): AgentCard {
  const { signatures: _, ...unsigned } = card;
  const supportedInterfaces = versions.flatMap(({ id: protocolVersion, hasTenants }) => {
    const interfaces: AgentInterface[] = [
      { url, protocolBinding: 'JSONRPC', protocolVersion },
      { url: url.replace(/\/+$/, ''), protocolBinding: 'HTTP+JSON', protocolVersion },
    ];
    // Among several agents on one gRPC port, only a tenant can say which is meant.
    if (!grpc || (grpc.isShared && !hasTenants)) return interfaces;
    const address = grpc.publicAddress ?? `${new URL(url).hostname}:${grpc.port}`;
    return [
      ...interfaces,
      { url: address, protocolBinding: 'GRPC', protocolVersion, tenant: grpc.isShared ? agentPath : undefined },
    ];
  });
  return { ...unsigned, supportedInterfaces };
}

/** The card without mutual TLS, and without the requirements that need it. */
export function withoutMutualTls(card: AgentCard): AgentCard {
  const schemes = Object.entries(card.securitySchemes ?? {});
  const names = schemes.filter(([, scheme]) => scheme.mtlsSecurityScheme).map(([name]) => name);
  if (names.length === 0) return card;
  const without = <T extends Pick<AgentCard, 'securityRequirements'>>(holder: T): T => {
    const left = holder.securityRequirements?.filter(({ schemes }) =>
      names.every((name) => !Object.hasOwn(schemes, name)),
    );
    return { ...holder, securityRequirements: left?.length ? left : undefined };
  };
  const securitySchemes = Object.fromEntries(schemes.filter(([name]) => !names.includes(name)));
  return { ...without(card), securitySchemes, skills: card.skills.map(without) };
}

export async function respondWithCard(
  exchange: Exchange,
  { card, unknown, isPrivate }: CardSource,
  stated: string | undefined,
  settings: ServerSettings,
): Promise<void> {
  const nearest = nearestVersion(stated, undefined);
  const version = settings.versions.includes(nearest) ? nearest : (settings.versions[0] as ProtocolVersion);
  const unknownFields = unknown?.versions.includes(version.id) ? unknown.fields : undefined;
  const served = version.card.served(card);
  const forGo = stated === undefined ? requirementsForGo(card) : undefined;
  const json = {
    ...served,
    ...unknownFields,
    ...(header(exchange.headers, 'user-agent')?.startsWith('Go-http-client') && forGo),
  };
  // A verifier of the newest version may turn a hybrid into its own shape first.
  const signatures = await settings.signer?.sign([json, VERSIONS[0].card.pure(card)]);
  const body = stringifyJson({ ...json, signatures });
  const etag = `"${createHash('sha256').update(body).digest('base64url').slice(0, 27)}"`;
  const variesByProxy = settings.trustProxy && !settings.publicUrl;
  const headers = {
    [VERSION_HEADER]: version.id,
    vary: ['A2A-Version', ...(forGo ? ['User-Agent'] : []), ...(variesByProxy ? FORWARDED_HEADERS : [])].join(', '),
    etag,
    'cache-control': isPrivate ? 'private, no-cache' : 'public, max-age=60',
  };
  const held = items(header(exchange.headers, 'if-none-match') ?? '');
  if (held.some((tag) => tag === '*' || tag.replace(/^W\//, '') === etag)) exchange.respond(304, headers);
  else exchange.respond(200, { ...headers, 'content-type': 'application/json' }, body);
}

const FORWARDED_HEADERS = [
  'Forwarded',
  'X-Forwarded-Host',
  'X-Forwarded-Port',
  'X-Forwarded-Prefix',
  'X-Forwarded-Proto',
];

/**
 * The Go client of 1.0 asks for the card with no version, sends no credentials unless it finds `securityRequirements`,
 * and reads their scopes only as bare arrays. That form is not the spec's, so nobody else gets it.
 */
function requirementsForGo({ securityRequirements }: AgentCard): object | undefined {
  if (!securityRequirements) return undefined;
  return {
    securityRequirements: securityRequirements.map(({ schemes }) => ({
      schemes: mapValues(schemes, ({ list = [] }) => list),
    })),
  };
}
