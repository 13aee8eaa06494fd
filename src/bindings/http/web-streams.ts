import type { TextBody } from '../../model/json/stringify.js';
import { concatBytes, encodeUtf8 } from '../../model/json/utf8.js';

/** Safari cannot iterate over a stream by itself. Leaving the loop early cancels the stream. */
export async function* chunksOf(body: ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  if (!reader) return;
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

export function toWebBody(body: TextBody): string | Uint8Array {
  if (typeof body === 'string') return body;
  return concatBytes(body.map((piece) => (typeof piece === 'string' ? encodeUtf8(piece) : piece)));
}
