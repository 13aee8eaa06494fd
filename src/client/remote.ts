import { isOwnVersion } from '../bindings/transport.js';
import type { Handler, Next, OperationCall } from '../model/call.js';
import { watchCall, withTenant } from '../model/call.js';
import { A2aError, hasCode } from '../model/errors.js';
import type { Limits } from '../model/limits.js';
import type { Operation } from '../model/operations.js';
import { isAgnoPath } from '../peers/agno.js';
import { refusesFileForm } from '../peers/langgraph.js';
import { withInterceptors } from '../pipeline/compose.js';
import { repairAnswers } from '../pipeline/repair/answers.js';
import { fillGaps } from '../pipeline/repair/gaps.js';
import { MODEL_VERSION } from '../wire/versions.js';
import type { Discovery } from './discovery.js';
import type { OpenWire, WireSet } from './wire-set.js';

/** A remote agent as a correct and complete one would behave. Everything that calls an agent goes through this. */
export function repairedAgent(
  wires: WireSet,
  discovery: Discovery,
  { maxAnswerBytes, waitMs }: Limits & { waitMs: number | undefined },
): Next {
  const canStream = discovery.card.capabilities.streaming === true;
  const namesTasksByStream = () => needsStreamToCancel(wires, discovery);
  return withInterceptors(
    [fillGaps({ canStream, waitMs, maxBytes: maxAnswerBytes, namesTasksByStream }), repairAnswers(maxAnswerBytes)],
    remoteHandler(wires),
  );
}

/** Whether only a stream names the agent's new task in time to cancel it, and gives the same answer as a send. */
export function needsStreamToCancel(wires: WireSet, { card, streamToCancel }: Discovery): boolean {
  if (!card.capabilities.streaming) return false;
  const { version, binding, url } = wires.pick();
  // 0.3 cannot list tasks. Off JSON-RPC, its JavaScript SDK drops `append`, and Agno's stream may hide a failure.
  return streamToCancel || (version !== MODEL_VERSION && binding === 'JSONRPC' && !isAgnoPath(url));
}

/** Answers calls by way of a remote agent, on whichever of its wires works. */
function remoteHandler(wires: WireSet): Handler {
  // A gateway takes the agent's own methods before they come here.
  return (call) => callOperation(wires, call as OperationCall);
}

async function callOperation(wires: WireSet, given: OperationCall): Promise<unknown> {
  const watched = given.onEvent && watchCall(given);
  const call = watched?.call ?? given;
  const wire = wires.pick(call.version);
  try {
    const result = await sendOn(wire, call);
    wire.isConfirmed = true;
    return result;
  } catch (error) {
    if (watched?.hasBegun()) throw error;
    const twin = refusesFileForm(error) && wires.all.find((one) => one.version !== wire.version);
    if (twin) {
      call.onRepair?.('file-form');
      return sendOn(twin, call);
    }
    const other = await wires.afterFailure(wire, error, call);
    if (!other) throw explainMissing(error, call.operation, wire);
    const result = await sendOn(other, call).catch((second) => {
      throw explainMissing(second, call.operation, other);
    });
    wires.adopt(other, wire);
    return result;
  }
}

/** Sends the call on one wire, and reports what that wire's version cannot carry. */
function sendOn(wire: OpenWire, call: OperationCall): Promise<unknown> {
  if (!isOwnVersion(wire, call)) for (const loss of call.incoming?.untranslatable ?? []) call.onLoss?.(loss);
  return wire.agent(wire.tenant === undefined ? call : withTenant(call, wire.tenant));
}

/** An agent that speaks the wire and still has no such method lacks the operation, as 0.2 lacks some. */
function explainMissing(error: unknown, operation: Operation, { isConfirmed, version, binding }: OpenWire): unknown {
  if (!isConfirmed || !hasCode(error, 'METHOD_NOT_FOUND') || operation === 'sendMessage' || operation === 'getTask')
    return error;
  return new A2aError(
    'UNSUPPORTED_OPERATION',
    `The agent speaks A2A ${version.id} over ${binding}, but has no ${version.jsonRpc.methods[operation]}`,
    { cause: error },
  );
}
