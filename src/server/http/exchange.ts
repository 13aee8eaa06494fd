import type { Budget, Reservation } from '../../model/budget.js';
import type { WaitUntil } from '../../model/call.js';
import type { HeaderMap } from '../../model/headers.js';
import type { TextBody } from '../../model/json/stringify.js';

/** One HTTP request and the means to answer it, whichever server or framework it came through. */
export interface HttpExchange {
  readonly method: string;
  /** The path and query, from where the handler is mounted. */
  readonly url: string;
  /** The part of the path that the framework took off. */
  readonly mountPath: string;
  readonly headers: HeaderMap;
  readonly isEncrypted: boolean;
  /** The address at the socket's other end, where the runtime tells it. */
  readonly remoteAddress?: string | undefined;
  /** Aborts when the caller leaves, or when the server stops waiting for the call to end. */
  readonly signal: AbortSignal;
  /** The framework's own request. */
  readonly native: unknown;
  readonly waitUntil?: WaitUntil;
  /** It holds the body's bytes in `reservation` as they come. */
  readBody(maxBytes: number, reservation: Reservation): Promise<RequestBody>;
  respond(status: number, headers: HeaderMap, body?: TextBody): void;
  respondWithStream(headers: HeaderMap): TextSink;
  /** Calls `done` once what has been written has left the process. While `budget` is short, a caller that does not read is dropped. */
  whenSent(budget: Budget, done: () => void): void;
  /** Runs `work` as late as it can before the next I/O, so that writes share a packet. */
  defer<T>(work: (argument: T) => void, argument: T): void;
}

/** The body's bytes, or its JSON if a framework has parsed it already. */
export type RequestBody = Uint8Array | { parsed: unknown };

export interface TextSink {
  /** A promise means that the caller is behind. It resolves when the caller catches up or leaves. */
  write(text: string | Uint8Array): Promise<void> | undefined;
  end(text: string): void;
}
