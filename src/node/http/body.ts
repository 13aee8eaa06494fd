import type { TextBody } from '../../wire/json/stringify.js';

/** A file among the pieces is copied once, straight into the bytes to send. */
export function toNodeBody(pieces: TextBody): string | Buffer {
  if (typeof pieces === 'string') return pieces;
  const body = Buffer.allocUnsafe(pieces.reduce((bytes, piece) => bytes + Buffer.byteLength(piece), 0));
  let written = 0;
  for (const piece of pieces) written += body.write(piece, written);
  return body;
}
