import type { AgentCard, SecurityRequirement, SecurityScheme } from '../../model/card.js';
import type { Fields } from '../../model/json.js';
import { SCHEME_TYPES } from '../card/security.js';

/**
 * - `pure`: 0.3's fields alone.
 * - `merged`: each security scheme in both versions' forms at once, the one shape that every stock client parses.
 * - `hybrid`: merged, plus `supportedInterfaces`. It has no `securityRequirements`, which the Go client rejects.
 */
type Layout = 'pure' | 'merged' | 'hybrid';

export function writeCard(card: AgentCard, layout: Layout): Fields {
  const { supportedInterfaces, securityRequirements, securitySchemes, capabilities, skills, ...shared } = card;
  const { extendedAgentCard, ...sharedCapabilities } = capabilities;
  // The card has one version. If no interface speaks 0.3, it says what they do speak.
  const version = (
    supportedInterfaces.find(({ protocolVersion }) => protocolVersion === '0.3') ?? supportedInterfaces[0]
  )?.protocolVersion;
  const interfaces = supportedInterfaces
    .filter(({ protocolVersion }) => protocolVersion === version)
    .map(({ url, protocolBinding }) => ({ url, transport: protocolBinding }));

  return {
    protocolVersion: version === '0.3' ? '0.3.0' : version,
    ...shared,
    url: interfaces[0]?.url,
    preferredTransport: interfaces[0]?.transport,
    additionalInterfaces: interfaces.length > 1 ? interfaces : undefined,
    supportedInterfaces: layout === 'hybrid' ? supportedInterfaces : undefined,
    capabilities: layout === 'hybrid' ? capabilities : sharedCapabilities,
    supportsAuthenticatedExtendedCard: extendedAgentCard,
    securitySchemes: securitySchemes && mapValues(securitySchemes, (scheme) => writeScheme(scheme, layout)),
    security: writeSecurity(securityRequirements),
    skills: skills.map(({ securityRequirements, ...skill }) => ({
      ...skill,
      security: writeSecurity(securityRequirements),
    })),
  };
}

function writeScheme(scheme: SecurityScheme, layout: Layout): Fields {
  const [wrapper, fields] = Object.entries(scheme)[0] as [keyof SecurityScheme, Fields];
  const { location, ...rest } = fields;
  const flat = { type: SCHEME_TYPES[wrapper], in: location, ...rest };
  return layout === 'pure' ? flat : { ...flat, ...scheme };
}

function writeSecurity(requirements: SecurityRequirement[] | undefined) {
  return requirements?.map(({ schemes }) => mapValues(schemes, ({ list }) => list ?? []));
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}
