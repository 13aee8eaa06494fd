import type { Interceptor, Next, OperationCall } from '../../model/call.js';
import type { AgentCard } from '../../model/card.js';
import type { Fields } from '../../model/json.js';
import { servingOf } from '../../wire/serving.js';
import { MODEL_VERSION, requireVersion } from '../../wire/versions.js';
import type { ServerSettings } from '../settings.js';
import { withServerInterfaces } from './interfaces.js';

/** Gives the extended card this server's interfaces and, if it has a key, its signatures. */
export function extendedCard(agentPath: string, settings: ServerSettings): Interceptor {
  async function getCard(call: OperationCall<'getExtendedAgentCard'>, next: Next): Promise<AgentCard> {
    const card = withServerInterfaces(await next(call), call.incoming?.publicUrl() ?? '', agentPath, settings);
    if (!settings.signer) return card;
    const { jsonRpc, rest } = servingOf(requireVersion(call.version ?? MODEL_VERSION.id));
    const shapes = [jsonRpc, rest].map(({ codec }) => codec.writers.card(card, {}) as Fields);
    return { ...card, signatures: await settings.signer.sign(shapes) };
  }
  return (call, next) => (call.operation === 'getExtendedAgentCard' ? getCard(call, next) : next(call));
}
