import type { Limits } from '../model/limits.js';
import type { Binding, Dispatcher, ExtensionHandler, HeaderMap, Operation } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';

/** One version over one binding, at one address. */
export interface Wire {
  version: ProtocolVersion;
  binding: Binding;
  url: string;
  tenant?: string;
}

/** The calling side of a binding. */
export interface Transport extends Dispatcher {
  extension?: ExtensionHandler;
}

export interface TransportOptions {
  limits: Limits;
  /** Sent with every call. */
  headers?: HeaderMap;
  /** How long to wait for an answer to begin. Default: 10 minutes for a message, 30 seconds for the rest. */
  timeoutMs?: number;
  /** Overrides what the agent's `Server` header suggests. */
  base64Twice?: boolean;
  /** The `Server` header that came with the agent's card. */
  server?: string;
  /** Told of each request, answer and event, without headers. */
  onTraffic?(line: string, json?: unknown): void;
  /** Throws if credentials may not go to `url`. */
  checkOrigin(url: URL): void;
}

export function timeoutFor(operation: Operation | undefined, { timeoutMs }: TransportOptions): number {
  const mayRunTask =
    operation === undefined ||
    operation === 'sendMessage' ||
    operation === 'sendStreamingMessage' ||
    operation === 'subscribeToTask';
  return timeoutMs ?? (mayRunTask ? 600_000 : 30_000);
}
