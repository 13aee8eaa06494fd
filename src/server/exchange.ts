import { A2aError } from '../model/errors.js';
import type { HeaderMap } from '../model/service.js';

/** One HTTP request and the means to answer it, whichever server or framework it came through. */
export interface Exchange {
  readonly method: string;
  /** The path and query, from where the handler is mounted. */
  readonly url: string;
  /** The part of the path that the framework took off. */
  readonly mountPath: string;
  readonly headers: HeaderMap;
  readonly isEncrypted: boolean;
  /** Aborts when the caller leaves, or when the server stops waiting for the call to end. */
  readonly signal: AbortSignal;
  /** The body's bytes, or its JSON if a framework has parsed it already. */
  readBody(maxBytes: number): Promise<Buffer | { parsed: unknown }>;
  respond(status: number, headers: HeaderMap, body?: string | Buffer): void;
  respondWithStream(headers: HeaderMap): TextSink;
}

export interface TextSink {
  /** A promise means that the caller is behind. It resolves when the caller catches up or leaves. */
  write(text: string): Promise<void> | undefined;
  end(text: string): void;
}

/** Why a call's signal aborts when nobody is left to answer. */
export const CALLER_LEFT = new A2aError('UNAVAILABLE', 'The caller left');
