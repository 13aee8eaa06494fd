import type { Wire } from '../bindings/transport.js';
import { hasCode } from '../model/errors.js';
import { stringifyJson } from '../model/json/stringify.js';
import { VERSIONS } from '../wire/versions.js';
import type { Prober } from './prober.js';
import { classifyProbe } from './probes.js';

/** What later versions call `message/send`. */
const SEND_0_1 = 'tasks/send';

/**
 * Whether a JSON-RPC endpoint has only the send of A2A 0.1. Its card and its `tasks/get` look like 0.3's, so each send is
 * called with no message. A later agent refuses the first, and is asked no more.
 */
export async function speaksOnly01(wire: Wire, prober: Prober): Promise<boolean> {
  const old = await prober.callEmpty(wire, SEND_0_1);
  if (
    hasCode(old.error, 'METHOD_NOT_FOUND', 'VERSION_NOT_SUPPORTED') ||
    old.status === undefined ||
    classifyProbe(old) === 'locked'
  )
    return false;
  for (const { jsonRpc } of VERSIONS) {
    const { error } = await prober.callEmpty(wire, jsonRpc.methods.sendMessage);
    // A server that validates a request against all its methods at once lists them.
    const listsOld = stringifyJson([error?.message, error?.details]).includes(SEND_0_1);
    if (!hasCode(error, 'METHOD_NOT_FOUND') && !listsOld) return false;
  }
  return true;
}
