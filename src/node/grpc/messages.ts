import { createUnzip } from 'node:zlib';
import { A2aError } from '../../model/errors.js';

// How both ends frame messages. https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md

/** A flag for compression, then the length. */
export const PREFIX_BYTES = 5;

export interface GrpcMessage {
  bytes: Buffer;
  isCompressed: boolean;
}

/** Fills in the `PREFIX_BYTES` of room that a message was encoded with. */
export function toFrame(frame: Buffer): Buffer {
  frame[0] = 0;
  frame.writeUInt32BE(frame.length - PREFIX_BYTES, 1);
  return frame;
}

/** Gathers a stream's chunks into messages. */
export class MessageReader {
  heldBytes = 0;
  #chunks: Buffer[] = [];

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.heldBytes += chunk.length;
  }

  /** The stated length of the next message, or 0 until that has come. */
  get nextLength(): number {
    return this.heldBytes < PREFIX_BYTES ? 0 : this.#start(PREFIX_BYTES).readUInt32BE(1);
  }

  /** The next message, if all of it has come. */
  take(): GrpcMessage | undefined {
    const end = PREFIX_BYTES + this.nextLength;
    if (this.heldBytes < end) return undefined;
    const all = this.#start(end);
    this.heldBytes -= end;
    if (all.length > end) this.#chunks[0] = all.subarray(end);
    else this.#chunks.shift();
    return { bytes: all.subarray(PREFIX_BYTES, end), isCompressed: all[0] !== 0 };
  }

  /** Up to `length` bytes of the next message. */
  peek(length: number): GrpcMessage {
    const head = Buffer.concat(this.#chunks, Math.min(this.heldBytes, PREFIX_BYTES + length));
    return { bytes: head.subarray(PREFIX_BYTES), isCompressed: Boolean(head[0]) };
  }

  clear(): void {
    this.#chunks = [];
    this.heldBytes = 0;
  }

  /** The first chunk, made to have at least `length` bytes. */
  #start(length: number): Buffer {
    if ((this.#chunks[0] as Buffer).length < length) this.#chunks = [Buffer.concat(this.#chunks)];
    return this.#chunks[0] as Buffer;
  }
}

/** Undoes gzip or deflate. `admit` is told each size that the result reaches, and throws to refuse it. */
export async function decompress(bytes: Buffer, admit: (size: number) => void): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of createUnzip({ chunkSize: 64 * 1024 }).end(bytes)) {
      size += chunk.length;
      admit(size);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof A2aError ? error : new A2aError('PARSE_ERROR', 'The message is not valid gzip');
  }
  return Buffer.concat(chunks);
}
