import type { Operation, RequestOf, ResponseOf } from '../model/operations.js';
import { type Codec, type Reader, SIGNATURES, type Translation, type Writer } from './codec.js';
import { read } from './read/object.js';

// The table of signatures pairs each operation with its shapes. TypeScript cannot follow that, hence the casts.

export function readRequest<O extends Operation>(codec: Codec, operation: O, json: unknown, translation: Translation) {
  return read(codec.readers[SIGNATURES[operation].request] as Reader<RequestOf<O>>, json ?? {}, translation);
}

export function readResponse<O extends Operation>(codec: Codec, operation: O, json: unknown, translation: Translation) {
  return read(codec.readers[SIGNATURES[operation].response] as Reader<ResponseOf<O>>, json, translation, 'the result');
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
  codec: Codec,
  operation: O,
  response: ResponseOf<O>,
  translation: Translation,
) {
  return (codec.writers[SIGNATURES[operation].response] as Writer<ResponseOf<O>>)(response, translation);
}
