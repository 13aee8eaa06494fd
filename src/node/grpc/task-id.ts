import { constants, unzipSync } from 'node:zlib';
import protobuf from 'protobufjs/minimal.js';
import type { StreamResponse } from '../../model/task.js';
import type { GrpcMessage } from './messages.js';

// The task of a send's answer or of an event, for an error to name. Every version has it in the same fields.

/** Enough of a message's start to have the id, since fields are written in the order of their numbers. */
export const HEAD_BYTES = 1024;
const MESSAGE_FIELD = 2;

/** From as much of a message as has come. */
export function taskIdOfBytes({ bytes, isCompressed }: GrpcMessage): string | undefined {
  try {
    const head = bytes.subarray(0, HEAD_BYTES);
    const reader = protobuf.Reader.create(
      isCompressed ? unzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head,
    );
    const idField = reader.uint32() >>> 3 === MESSAGE_FIELD ? 3 : 1;
    const end = reader.uint32() + reader.pos;
    while (reader.pos < end) {
      const tag = reader.uint32();
      if (tag === ((idField << 3) | 2)) return String(reader.bytes());
      reader.skipType(tag & 7);
    }
  } catch {
    // It ends before the id, or is not protobuf.
  }
  return undefined;
}

export function taskIdOfJson(json: unknown): string | undefined {
  const { task, message, statusUpdate, artifactUpdate } = json as StreamResponse;
  return task?.id ?? (message ?? statusUpdate ?? artifactUpdate)?.taskId;
}
