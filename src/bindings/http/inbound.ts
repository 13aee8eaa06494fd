import type { ExtensionMethodRequest } from '../../model/call.js';
import type { A2aError } from '../../model/errors.js';
import type { Binding, Operation } from '../../model/operations.js';
import type { ProtocolVersion } from '../../wire/version.js';

/** What a request asks for, as far as its binding can tell. */
export type DecodedRequest =
  | {
      operation: Operation;
      params: unknown;
      /** The version whose method name or route this is. */
      impliedVersion: ProtocolVersion;
    }
  | { operation: 'extensionMethod'; request: ExtensionMethodRequest; impliedVersion?: undefined };

/** The serving side of an HTTP binding, for one request. */
export interface InboundRequest {
  readonly binding: Binding;
  /** The version that the request shows before its body is read. */
  readonly impliedVersion?: ProtocolVersion;
  /** Whether an error before a stream's first event is sent as an event, too. */
  readonly streamsErrors: boolean;
  /** `body` is the request's JSON, if it has any. */
  decode(body: unknown): DecodedRequest;
  /** The body of an answer, or the data of an event. */
  wrap(result: unknown): unknown;
  fail(error: A2aError, version: ProtocolVersion): { status: number; body: unknown };
}
