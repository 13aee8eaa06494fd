import type { CallContext } from '../model/service.js';
import type { Translation } from '../wire/codec.js';
import type { PeerTraits } from './peer.js';
import type { Wire } from './transport.js';

/** Whether the call is relayed for a caller of the wire's own version. */
export function isOwnVersion(wire: Wire, context: CallContext): boolean {
  return context.incoming?.version === wire.version.id;
}

/** How to translate for one call to an agent. */
export function agentTranslation(
  wire: Wire,
  context: CallContext,
  streaming: boolean,
  traits?: PeerTraits,
): Translation {
  return {
    fromAgent: true,
    keepUnknown: isOwnVersion(wire, context),
    streaming,
    base64Twice: traits?.base64Twice,
    rejectsUnknown: traits?.rejectsUnknown,
    baseUrl: wire.url,
    onLoss: context.onLoss,
  };
}
