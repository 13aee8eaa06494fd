import { isOwnVersion } from '../bindings/transport.js';
import type { WireSet } from '../client/index.js';
import type { ExtensionMethodCall, Interceptor } from '../model/call.js';
import { methodNotFound } from '../model/call.js';

/** Passes the agent's own methods straight to its wire. */
export function extensionMethods(wires: WireSet): Interceptor {
  return (call, next) => (call.operation === 'extensionMethod' ? callExtensionMethod(wires, call) : next(call));
}

/** Nobody knows the shape of an agent's own method, so it passes only in its own version and binding. */
async function callExtensionMethod(wires: WireSet, call: ExtensionMethodCall): Promise<unknown> {
  const findWire = () => wires.all.find((wire) => isOwnVersion(wire, call) && wire.binding === call.binding);
  await wires.verify(call, findWire());
  const wire = findWire();
  if (wire) return wire.transport(call);
  const spoken = wires.all.map(({ version, binding }) => `${version.id} over ${binding}`).join(', ');
  throw methodNotFound(call.request, `. The agent's own methods can be called only in ${spoken}`);
}
