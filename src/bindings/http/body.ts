import { stringifyInPieces } from '../../wire/json.js';

/** The JSON of a request or an answer. A file in it is copied once, straight into the bytes to send. */
export function jsonBody(value: unknown): string | Buffer {
  const pieces = stringifyInPieces(value);
  if (typeof pieces === 'string') return pieces;
  const body = Buffer.allocUnsafe(pieces.reduce((bytes, piece) => bytes + Buffer.byteLength(piece), 0));
  let written = 0;
  for (const piece of pieces) written += body.write(piece, written);
  return body;
}
