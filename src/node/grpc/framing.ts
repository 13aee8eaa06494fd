import type { ServerHttp2Stream } from 'node:http2';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Deferred } from '../../model/async.js';
import { deferred } from '../../model/async.js';
import { A2aError, CALLER_LEFT } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { tooLarge } from '../../model/limits.js';
import { DETAILS_KEY, type GrpcStatus } from './status.js';

// The serving side of gRPC's framing, straight on node:http2. Through @grpc/grpc-js a call costs half as much again.

/** A flag for compression, then the length. */
export const PREFIX_BYTES = 5;
const UNIT_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };
/** gRPC has no use for a date. Node spreads these and then sets `endStream`, which is slow unless it is there. */
const WITH_TRAILERS = { waitForTrailers: true, sendDate: false, endStream: false };

/** The caller's deadline, in milliseconds from now. */
export function readGrpcTimeout(headers: HeaderMap): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,8})([HMSmun])$/.exec(String(headers['grpc-timeout'])) ?? [];
  return amount === undefined ? undefined : Math.min(Number(amount) * (UNIT_MS[unit] ?? 0), 2 ** 31 - 1);
}

/** One call: a message in, and any number out. Each one out comes with `PREFIX_BYTES` of room before it. */
export class GrpcStream {
  /** What to send with the first message. */
  readonly replyHeaders: HeaderMap = { ':status': '200', 'content-type': 'application/grpc' };
  #room: Deferred | undefined;

  constructor(
    private readonly stream: ServerHttp2Stream,
    private readonly headers: HeaderMap,
  ) {
    // gRPC asks for this only in answer to a caller that compresses.
    if (headers['grpc-encoding']) this.replyHeaders['grpc-accept-encoding'] = 'identity,gzip';
  }

  read(maxBytes: number): Promise<Buffer> {
    const { stream } = this;
    return new Promise((resolve, reject) => {
      let chunks: Buffer[] = [];
      let bytes = 0;
      stream.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        const stated = chunks.length === 0 && chunk.length >= PREFIX_BYTES ? chunk.readUInt32BE(1) : 0;
        if (bytes - PREFIX_BYTES > maxBytes || stated > maxBytes) reject(tooLarge(maxBytes));
        else chunks.push(chunk);
      });
      stream.on('end', () => {
        const frame = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
        const message = frame.subarray(PREFIX_BYTES);
        chunks = [];
        if (frame.length < PREFIX_BYTES || frame.readUInt32BE(1) !== message.length)
          return reject(new A2aError('INVALID_REQUEST', 'The call must hold exactly one whole message'));
        if (frame[0] === 0) return resolve(message);
        if (this.headers['grpc-encoding'] !== 'gzip')
          return reject(new A2aError('METHOD_NOT_FOUND', 'Only gzip compression is supported'));
        promisify(gunzip)(message, { maxOutputLength: maxBytes }).then(resolve, (error) =>
          reject(
            error instanceof RangeError
              ? tooLarge(maxBytes)
              : new A2aError('PARSE_ERROR', 'The message is not valid gzip'),
          ),
        );
      });
      stream.on('aborted', () => reject(CALLER_LEFT));
    });
  }

  /** A promise means that the caller is behind. */
  write(message: Buffer): Promise<void> | undefined {
    const { stream } = this;
    if (!this.#open()) return undefined;
    // Events that come together go out together.
    if (stream.writableCorked === 0) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    if (stream.write(toFrame(message))) return undefined;
    if (!this.#room) {
      const room = deferred();
      const done = () => {
        stream.off('drain', done).off('close', done);
        this.#room = undefined;
        room.resolve();
      };
      stream.on('drain', done).on('close', done);
      this.#room = room;
    }
    return this.#room.promise;
  }

  /** Ends the call, well by default, after a last message if there is one. */
  end(message?: Buffer, failure?: GrpcStatus): void {
    const { stream } = this;
    const trailers: HeaderMap = failure
      ? {
          ...failure.headers,
          'grpc-status': String(failure.code),
          'grpc-message': encodeURI(failure.text),
          [DETAILS_KEY]: failure.details?.toString('base64'),
        }
      : { 'grpc-status': '0' };
    if (failure && !stream.headersSent && !stream.destroyed && !stream.closed) {
      stream.respond({ ...this.replyHeaders, ...trailers }, { endStream: true });
    } else if (this.#open()) {
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      stream.end(message && toFrame(message));
    }
  }

  #open(): boolean {
    const { stream } = this;
    if (stream.destroyed || stream.closed || stream.writableEnded) return false;
    if (!stream.headersSent) stream.respond(this.replyHeaders, WITH_TRAILERS);
    return true;
  }
}

function toFrame(frame: Buffer): Buffer {
  frame[0] = 0;
  frame.writeUInt32BE(frame.length - PREFIX_BYTES, 1);
  return frame;
}
