import { isBase64, LONG_TEXT, MARK, parseJson, stringifyInPieces } from '../../wire/json.js';

const [QUOTE, BACKSLASH] = [34, 92];

/** Parses a request or an answer. A file in it is copied once, straight out of the bytes received. */
export function parseBody(body: Buffer, maxDepth: number): unknown {
  const files: string[] = [];
  const rest: Buffer[] = [];
  let copied = 0;
  // A long string cannot lie between two of these steps.
  for (let at = LONG_TEXT; at < body.length; at += LONG_TEXT) {
    const start = body.lastIndexOf(QUOTE, at) + 1;
    const end = body.indexOf(QUOTE, at + 1);
    if (end === -1) break;
    at = end;
    const isLongValue =
      end - start >= LONG_TEXT &&
      body[start - 2] !== BACKSLASH &&
      /^"\s*[,\]}]/.test(body.toString('latin1', end, end + 80));
    const text =
      isLongValue && isBase64(body.toString('latin1', start, start + 64)) && body.toString('latin1', start, end);
    if (!text || !isBase64(text)) continue;
    rest.push(body.subarray(copied, start), Buffer.from(MARK + (files.push(text) - 1)));
    copied = end;
  }
  return parseJson(copied === 0 ? body : Buffer.concat([...rest, body.subarray(copied)]), maxDepth, files);
}

/** The JSON of a request or an answer. A file in it is copied once, straight into the bytes to send. */
export function jsonBody(value: unknown): string | Buffer {
  const pieces = stringifyInPieces(value);
  if (typeof pieces === 'string') return pieces;
  const body = Buffer.allocUnsafe(pieces.reduce((bytes, piece) => bytes + Buffer.byteLength(piece), 0));
  let written = 0;
  for (const piece of pieces) written += body.write(piece, written);
  return body;
}
