import type { AgentCard, SecurityRequirement, SecurityScheme } from '../../model/card.js';
import { SCHEME_TYPES } from '../../model/card.js';
import { mapValues } from '../../model/fields.js';
import type { Fields } from '../../model/json.js';

/**
 * - `pure`: 0.3's fields alone.
 * - `merged`: each security scheme in both versions' forms at once, the one shape that every stock client parses.
 * - `proto`: merged, with requirements as the proto has them.
 * - `hybrid`: merged, plus `supportedInterfaces` and `securityRequirements`, for 1.0 clients that state no version.
 */
type Layout = 'pure' | 'merged' | 'proto' | 'hybrid';

export function writeCard03(card: AgentCard, layout: Layout): Fields {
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
    security: writeSecurity(securityRequirements, layout),
    securityRequirements: layout === 'hybrid' ? securityRequirements : undefined,
    skills: skills.map(({ securityRequirements, ...skill }) => ({
      ...skill,
      security: writeSecurity(securityRequirements, layout),
    })),
  };
}

function writeScheme(scheme: SecurityScheme, layout: Layout): Fields {
  const [wrapper, fields] = Object.entries(scheme)[0] as [keyof SecurityScheme, Fields];
  const { location, ...rest } = fields;
  const flat = { type: SCHEME_TYPES[wrapper], in: location, ...rest };
  return layout === 'pure' ? flat : { ...flat, ...scheme };
}

function writeSecurity(requirements: SecurityRequirement[] | undefined, layout: Layout) {
  if (layout === 'proto') return requirements;
  return requirements?.map(({ schemes }) => mapValues(schemes, ({ list }) => list ?? []));
}
