import { SERVED_BINDINGS } from '../../bindings/serving.js';
import type { AgentCard } from '../../model/card.js';
import { BINDING_NAMES } from '../../model/operations.js';
import type { ServerSettings } from '../settings.js';

/** The card with this server's interfaces in place of its own. That voids its signatures, so they go. */
export function withServerInterfaces(
  card: AgentCard,
  url: string,
  agentPath: string,
  { versions, grpc }: ServerSettings,
): AgentCard {
  const { signatures: _, ...unsigned } = card;
  const supportedInterfaces: AgentCard['supportedInterfaces'] = [];
  for (const version of versions) {
    for (const protocolBinding of BINDING_NAMES) {
      const address = SERVED_BINDINGS[protocolBinding].advertise({ url, path: agentPath, grpc }, version);
      if (address)
        supportedInterfaces.push(Object.assign({}, address, { protocolBinding, protocolVersion: version.id }));
    }
  }
  return Object.assign(unsigned, { supportedInterfaces });
}
