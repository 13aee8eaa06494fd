import type { A2aError } from '../../model/errors.js';
import type { ExtensionCall, Operation } from '../../model/service.js';
import type { Codec, ProtocolVersion } from '../../wire/codec.js';

/** What a request asks for, as far as its binding can tell. */
export type Asked =
  | {
      operation: Operation;
      params: unknown;
      /** The version whose method name or route this is. */
      impliedVersion: ProtocolVersion;
    }
  | { operation?: undefined; extension: ExtensionCall; impliedVersion?: undefined };

/** The serving side of an HTTP binding, for one request. */
export interface ServedCall {
  readonly binding: 'JSONRPC' | 'HTTP+JSON';
  /** The version that the request shows before its body is read. */
  readonly impliedVersion?: ProtocolVersion;
  /** Whether an error before a stream's first event is sent as an event, too. */
  readonly streamsErrors: boolean;
  /** `body` is the request's JSON, if it has any. */
  decode(body: unknown): Asked;
  codec(version: ProtocolVersion): Codec;
  /** The body of an answer, or the data of an event. */
  wrap(result: unknown): unknown;
  fail(error: A2aError, version: ProtocolVersion): { status: number; body: unknown };
}
