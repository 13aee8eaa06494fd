import { MAX_TIMER_MS } from '../model/async.js';
import type { Call, CallContext, Handler, Interceptor, OperationCall } from '../model/call.js';
import type { CredentialOptions } from '../model/credentials.js';
import type { HeaderMap } from '../model/headers.js';
import type { ReadOptions } from '../model/json/reader.js';
import type { Fields } from '../model/json.js';
import type { Limits } from '../model/limits.js';
import type { Loss } from '../model/loss.js';
import type { Binding } from '../model/operations.js';
import { isStreaming, runsTask } from '../model/operations.js';
import type { PeerTraits } from '../peers/peer.js';
import type { Translation } from '../wire/codec.js';
import type { ProtocolVersion } from '../wire/version.js';
import type { HttpClient } from './http/request.js';

/** One version over one binding, at one address. */
export interface Wire {
  version: ProtocolVersion;
  binding: Binding;
  url: string;
  tenant?: string;
}

/** Makes the calling side of a binding. */
export type TransportFactory = (wire: Wire, options: TransportOptions) => Handler;

/** What a client needs of the runtime that it is on. What is absent cannot be done there. */
export interface ClientPlatform {
  httpClient: HttpClient;
  grpcTransport?: TransportFactory;
  readFile?(path: string | URL): Promise<Uint8Array>;
  readCardFile?(path: string | URL): Promise<unknown>;
  /** Gives `platform` with one agent's token, certificates and headers from files. It throws if they cannot be used. */
  withCredentials?(platform: ClientPlatform, options: CredentialOptions): ClientPlatform;
  /** Set with a private authority, which the host of the agent's trusted keys may use too. It sends no credentials. */
  keysClient?: HttpClient;
  /** Set where a card is read again and again, so that its trusted keys outlast a failure of their host. */
  cacheKeys?(download: () => Promise<Fields[]>): Promise<Fields[]>;
  /** Gives each call a span. `wireOf` tells where the call will go. */
  traceCalls?(wireOf: (call: Call) => Wire): Interceptor;
  /** Set for a relay, which passes users' payloads on as they were written. */
  keepsRaw?: ReadOptions['keepsRaw'];
}

export interface TransportOptions {
  platform: ClientPlatform;
  limits: Limits;
  /** Sent with every call. */
  headers?: HeaderMap;
  /** How long to wait for an answer to begin. Default: 10 minutes for a message, 30 seconds for the rest. */
  timeoutMs?: number;
  /** Overrides what the agent's SDK suggests. */
  base64Twice?: boolean;
  /** The `Server` header that came with the agent's card. */
  server?: string;
  /** Called for each request, answer and event, without headers. */
  onTraffic?(line: string, json?: unknown): void;
  onWarning?(warning: string): void;
  /** Throws if credentials may not go to `url`. */
  checkOrigin(url: URL): void;
}

export function timeoutFor(operation: Call['operation'], { timeoutMs }: Pick<TransportOptions, 'timeoutMs'>): number {
  const mayRunTask = runsTask(operation) || operation === 'subscribeToTask';
  return Math.min(timeoutMs ?? (mayRunTask ? 600_000 : 30_000), MAX_TIMER_MS);
}

/** Whether the call is relayed for a caller of the wire's own version. */
export function isOwnVersion(wire: Wire, call: CallContext): boolean {
  return call.version === wire.version.id;
}

/** How to translate for one call to an agent. */
export function agentTranslation(wire: Wire, call: OperationCall): Translation {
  return {
    fromAgent: true,
    keepUnknown: isOwnVersion(wire, call),
    streaming: isStreaming(call.operation),
    baseUrl: wire.url,
    onLoss: call.onLoss,
    onRepair: call.onRepair,
  };
}

/** `agentTranslation` for a dialect that varies by the agent's SDK. It warns of a file that may be corrupted. */
export function translationWithTraits(
  wire: Wire,
  call: OperationCall,
  traits: PeerTraits | undefined,
  { onWarning }: TransportOptions,
): Translation {
  const translation = agentTranslation(wire, call);
  if (!traits) return translation;
  const onLoss = (loss: Loss) => {
    if (loss === 'file-encoding')
      onWarning?.(
        'Nothing shows whether the agent encodes files twice, so once is assumed. Set base64Twice (--agent-base64-twice) to be sure',
      );
    call.onLoss?.(loss);
  };
  return { ...translation, ...traits, onLoss };
}
