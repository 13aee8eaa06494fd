import type { ByteCodec } from '../sdk/objects.js';

export const BUFFER_CODEC: ByteCodec = {
  toBase64: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64'),
  fromBase64: (text) => Buffer.from(text, 'base64'),
  fromText: (text) => Buffer.from(text),
};
