import type { TextBody } from '../../model/json/stringify.js';

export function byteLengthOf(body: TextBody): number {
  return typeof body === 'string'
    ? Buffer.byteLength(body)
    : body.reduce((bytes, piece) => bytes + Buffer.byteLength(piece), 0);
}

/** Each piece is copied once, straight into the bytes to send. */
export function toNodeBody(pieces: TextBody): string | Buffer {
  if (typeof pieces === 'string') return pieces;
  const body = Buffer.allocUnsafe(byteLengthOf(pieces));
  let written = 0;
  for (const piece of pieces) {
    if (typeof piece !== 'string') body.set(piece, written);
    written += typeof piece === 'string' ? body.write(piece, written) : piece.length;
  }
  return body;
}
