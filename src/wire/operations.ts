import { errorWithTaskId } from '../model/errors.js';
import { unfold } from '../model/json/parse.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { Operation, RequestOf, ResponseOf } from '../model/operations.js';
import { type Codec, type FullCodec, type Reader, SIGNATURES, type Translation, type Writer } from './codec.js';
import { read } from './read/object.js';
import { isWellNamedEvent, respellEvent, respellTasks, taskIdIn, unfoldProtocol } from './read/respell.js';

// The table of signatures pairs each operation with its shapes. TypeScript cannot follow that, hence the casts.

export function readRequest<O extends Operation>(
  codec: FullCodec,
  operation: O,
  json: unknown,
  translation: Translation,
) {
  return read(codec.readers[SIGNATURES[operation].request] as Reader<RequestOf<O>>, json ?? {}, translation);
}

export function readResponse<O extends Operation>(
  codec: Codec,
  operation: O,
  given: unknown,
  translation: Translation,
) {
  const json = unfold(given);
  const shape = SIGNATURES[operation].response;
  const reader = codec.readers[shape] as Reader<ResponseOf<O>>;
  const isEvent = shape === 'event' || shape === 'sendMessageResponse';
  if (!isEvent && shape !== 'task' && shape !== 'listTasksResponse')
    return read(reader, json, translation, 'the result');

  // An event of a misspelled kind would be read as one that A2A does not define, and be dropped.
  if (!isEvent || (isObject(json) && isWellNamedEvent(json))) {
    try {
      const response = read(reader, json, translation, 'the result');
      if (isEvent && !codec.isOwnSpelling(json as Fields)) translation.onRepair?.('spelling');
      return response;
    } catch {
      // It is respelled and read again below, so a correct agent pays nothing for that.
    }
  }
  const unfolded = unfoldProtocol(json);
  const respelled = isEvent ? respellEvent(unfolded) : respellTasks(unfolded);
  try {
    const response = read(reader, respelled === unfolded ? json : respelled, translation, 'the result');
    if (respelled !== unfolded) translation.onRepair?.('spelling');
    return response;
  } catch (error) {
    throw errorWithTaskId(error, taskIdIn(respelled));
  }
}

export function writeRequest<O extends Operation>(
  codec: Codec,
  operation: O,
  request: RequestOf<O>,
  translation: Translation,
) {
  return (codec.writers[SIGNATURES[operation].request] as Writer<RequestOf<O>>)(request, translation);
}

export function writeResponse<O extends Operation>(
  codec: FullCodec,
  operation: O,
  response: ResponseOf<O>,
  translation: Translation,
) {
  return (codec.writers[SIGNATURES[operation].response] as Writer<ResponseOf<O>>)(response, translation);
}
