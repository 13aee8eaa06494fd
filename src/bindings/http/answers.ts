import type { Call, OperationCall } from '../../model/call.js';
import { ownError } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import { UnaskedEvents } from '../../model/events.js';
import { unfold } from '../../model/json/parse.js';
import type { Fields } from '../../model/json.js';
import { isObject } from '../../model/json.js';
import { isUnnamedErrorEvent } from '../../peers/go-sdk.js';
import type { Codec, Translation } from '../../wire/codec.js';
import { readError } from '../../wire/errors.js';
import { readResponse } from '../../wire/operations.js';
import { eventKindOf } from '../../wire/read/respell.js';

// What an HTTP answer is goes by what it holds, on either binding: agents use each other's envelopes.

/** The result in a JSON-RPC response, or in a bare body. It throws for an error. */
export function unwrapAnswer(given: unknown, call: Call, isJsonRpc: boolean, eventName?: string): unknown {
  const json = unfold(given);
  if (isObject(json) && json.result !== undefined && json.error == null && isJsonRpc && eventName !== 'error')
    return call.operation === 'extensionMethod' ? json.result : unfold(json.result);
  const operation = call.operation === 'extensionMethod' ? undefined : call.operation;
  // A task may have an `error` of its own making, and an agent's own method may answer with anything.
  const isResult = isObject(json) && !('jsonrpc' in json) && 'status' in json && 'id' in json;
  if (eventName === 'error' || (!isResult && isUnnamedErrorEvent(json))) throw readError(json, { operation });
  if (!isJsonRpc && !(operation && isObject(json) && 'jsonrpc' in json)) return json;

  if (isObject(json) && (json.result !== undefined || (operation && looksLikeEvent(json)))) {
    call.onRepair?.('framing');
    return json.result ?? json;
  }
  throw ownError('INVALID_AGENT_RESPONSE', "The agent's answer is not JSON-RPC: it has neither result nor error");
}

/** Reads a whole answer. A list of events in place of one is kept for a send, and otherwise its last one counts. */
export function readAnswer(
  json: unknown,
  call: OperationCall,
  codec: Codec,
  translation: Translation,
  isJsonRpc: boolean,
) {
  const { operation } = call;
  const isList =
    Array.isArray(json) && (isJsonRpc || operation !== 'listTaskPushNotificationConfigs') && json.length > 0;
  const results = isList
    ? json.map((item) => unwrapAnswer(item, call, isJsonRpc))
    : [unwrapAnswer(json, call, isJsonRpc)];
  if (operation === 'sendMessage' && (results.length > 1 || !isWholeAnswer(results[0]))) {
    const streaming = { ...translation, streaming: true };
    return new UnaskedEvents(
      results.flat().map((result) => readResponse(codec, 'sendStreamingMessage', result, streaming)),
    );
  }
  return readResponse(codec, operation, results.at(-1), translation);
}

/** Passes on the events in one item of a stream, which is a list of them if the agent sent all at once. */
export function emitEvents(result: unknown, call: OperationCall, codec: Codec, translation: Translation): Flow {
  if (!Array.isArray(result)) return call.onEvent?.(readResponse(codec, 'sendStreamingMessage', result, translation));
  call.onRepair?.('framing');
  let flow: Flow;
  for (const item of result) if (flow !== 'stop') flow = emitEvents(item, call, codec, translation);
  return flow;
}

function isWholeAnswer(result: unknown): boolean {
  if (!isObject(result)) return !Array.isArray(result) || result.length === 0;
  const kind = eventKindOf(result);
  return kind !== 'statusUpdate' && kind !== 'artifactUpdate';
}

function looksLikeEvent(json: Fields): boolean {
  return !('jsonrpc' in json) && eventKindOf(json) !== undefined;
}
