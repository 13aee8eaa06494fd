/** A multiple of three, so that only the last slice is padded, and few enough to be one call's arguments. */
const SLICE = 12_288;

/** Unlike `instanceof`, it also knows a `Buffer` in a test runner that gives each file globals of its own. */
export function isBytes(value: unknown): value is ArrayBufferView {
  return ArrayBuffer.isView(value);
}

/** Standard base64, for a file of any size. */
export function bytesToBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  const bytes: Uint8Array & { toBase64?(): string } = new Uint8Array(buffer, byteOffset, byteLength);
  if (bytes.toBase64) return bytes.toBase64();
  let text = '';
  for (let at = 0; at < byteLength; at += SLICE)
    text += btoa(Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + SLICE)));
  return text;
}

/** The part as the model has it, if its `raw` was given as bytes. */
export function encodePart<P extends { raw?: unknown }>(part: P): P {
  return isBytes(part?.raw) ? { ...part, raw: bytesToBase64(part.raw) } : part;
}

/** `encodePart` for each part of a message. One that has no bytes, or is malformed, is given back as it is. */
export function encodeFiles<M extends { parts: { raw?: unknown }[] }>(message: M): M {
  const hasBytes = Array.isArray(message?.parts) && message.parts.some((part) => isBytes(part?.raw));
  return hasBytes ? { ...message, parts: message.parts.map(encodePart) } : message;
}
