import { createSecureContext } from 'node:tls';
import {
  Client,
  type ClientReadableStream,
  type ClientUnaryCall,
  credentials,
  Metadata,
  type ServiceError,
} from '@grpc/grpc-js';
import { A2aError, hasCode } from '../../model/errors.js';
import { EventStream, type Listener } from '../../model/event-stream.js';
import { copyJson } from '../../model/json.js';
import type {
  CallContext,
  HeaderMap,
  Operation,
  RequestOf,
  ResultOf,
  StreamOperation,
  UnaryOperation,
} from '../../model/service.js';
import type { StreamResponse } from '../../model/task.js';
import type { Translation } from '../../wire/codec.js';
import { readResult, writeRequest } from '../../wire/operations.js';
import { readExtensions, USER_AGENT, VERSION_HEADER, writeExtensions } from '../headers.js';
import { grpcAgentTraits, type PeerTraits } from '../peer.js';
import { agentTranslation } from '../translation.js';
import { type Transport, type TransportOptions, timeoutFor, type Wire } from '../transport.js';
import { asBytes, methodOf } from './methods.js';
import { DETAILS_KEY, readStatus, type Status } from './status.js';

/** A channel holds a connection, so those to one address are shared. An idle one does not keep the process alive. */
const channels = new Map<string, Client>();

function channelTo(url: URL, maxBytes: number): Client {
  const key = `${url.origin} ${maxBytes}`;
  const isTls = url.protocol === 'https:';
  const client =
    channels.get(key) ??
    new Client(
      `${url.hostname}:${url.port || (isTls ? 443 : 80)}`,
      isTls ? credentials.createFromSecureContext(createSecureContext()) : credentials.createInsecure(),
      {
        'grpc.primary_user_agent': USER_AGENT,
        'grpc.max_receive_message_length': maxBytes,
        // An agent that comes back should be used at once, not after minutes of backoff.
        'grpc.initial_reconnect_backoff_ms': 100,
        'grpc.max_reconnect_backoff_ms': 500,
        'grpc.enable_channelz': 0,
        'grpc.enable_retries': 0,
        'grpc.enable_http_proxy': 0,
        'grpc.service_config_disable_resolution': 1,
      },
    );
  channels.set(key, client);
  return client;
}

export class GrpcTransport implements Transport {
  readonly #client: Client;
  #traits: PeerTraits | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly options: TransportOptions,
  ) {
    this.#client = channelTo(new URL(wire.url), options.limits.maxBodyBytes);
    const { base64Twice } = options;
    if (!wire.version.hasSecondShape || base64Twice !== undefined) this.#traits = { base64Twice };
  }

  async unary<O extends UnaryOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): Promise<ResultOf<O>> {
    const translation = agentTranslation(this.wire, context, false, this.#traits ?? (await this.#identify(context)));
    try {
      return this.#read(
        operation,
        await this.#call(operation, this.#write(operation, request, translation), context),
        translation,
      );
    } catch (error) {
      throw isServiceError(error) ? readStatus(statusOf(error), operation, false) : error;
    }
  }

  stream<O extends StreamOperation>(
    operation: O,
    request: RequestOf<O>,
    context: CallContext,
  ): EventStream<StreamResponse> {
    return new EventStream(async (emit, signal) => {
      const translation = agentTranslation(this.wire, context, true, this.#traits ?? (await this.#identify(context)));
      signal?.throwIfAborted();
      const { path } = methodOf(this.wire.version, operation);
      const call = this.#client.makeServerStreamRequest(
        path,
        asBytes,
        asBytes,
        this.#write(operation, request, translation),
        this.#metadata(context),
      );
      call.on('metadata', this.#replyTo(context));
      const timeoutMs = timeoutFor(operation, this.options);
      return pump(call, operation, (bytes) => emit(this.#read(operation, bytes, translation)), signal, timeoutMs);
    }, context.signal);
  }

  /** gRPC names no server. How an agent words "task not found" does, and files must be encoded to suit it. */
  async #identify({ signal, headers }: CallContext): Promise<PeerTraits> {
    const probe = this.#write('getTask', { id: crypto.randomUUID() }, {});
    const failure: unknown = await this.#call('getTask', probe, { signal, headers }).catch((error) => error);
    const traits = grpcAgentTraits(
      this.options.server,
      isServiceError(failure) && !statusOf(failure).details ? failure.details : '',
    );
    const error = isServiceError(failure) ? readStatus(statusOf(failure), 'getTask', false) : undefined;
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
    if (!signal?.aborted && error?.httpStatus === undefined) this.#traits = traits;
    return traits;
  }

  #call(operation: Operation, bytes: Buffer, context: CallContext): Promise<Buffer> {
    const { signal } = context;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = () => call.cancel();
      const deadline = Date.now() + (timeoutFor(operation, this.options) || Infinity);
      const call: ClientUnaryCall = this.#client.makeUnaryRequest(
        methodOf(this.wire.version, operation).path,
        asBytes,
        asBytes,
        bytes,
        this.#metadata(context),
        { deadline },
        (error, answer) => {
          signal?.removeEventListener('abort', cancel);
          if (answer) resolve(answer);
          else reject(signal?.aborted ? signal.reason : error);
        },
      );
      signal?.addEventListener('abort', cancel);
      if (context.onReply) call.on('metadata', this.#replyTo(context));
    });
  }

  #replyTo({ onReply }: CallContext) {
    return (metadata: Metadata) =>
      onReply?.({ extensions: readExtensions(toHeaders(metadata)), version: this.wire.version.id });
  }

  #metadata(context: CallContext): Metadata {
    const headers = { ...this.options.headers, ...context.headers, [VERSION_HEADER]: this.wire.version.id };
    writeExtensions(headers, context.extensions, this.wire.version);
    try {
      return toMetadata(headers);
    } catch {
      throw new A2aError('INVALID_REQUEST', 'A header cannot be sent as gRPC metadata, which must be printable ASCII');
    }
  }

  #write<O extends Operation>(operation: O, request: RequestOf<O>, translation: Translation): Buffer {
    const { version } = this.wire;
    const method = methodOf(version, operation);
    const json = writeRequest(version.grpc.codec, operation, request, translation);
    this.options.onTraffic?.(`> gRPC ${this.wire.url}${method.path}`, json);
    return method.proto.encode(method.request, copyJson(json), translation.onLoss);
  }

  #read<O extends Operation>(operation: O, bytes: Buffer, translation: Translation): ResultOf<O> {
    const { version } = this.wire;
    const { proto, response } = methodOf(version, operation);
    let json: unknown;
    try {
      json = proto.decode(response, bytes, this.options.limits.maxDepth);
    } catch (error) {
      throw new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer cannot be read: ${(error as Error).message}`);
    }
    this.options.onTraffic?.('< message', json);
    return readResult(version.grpc.codec, operation, json, translation);
  }
}

const CLOSE_WAIT_MS = 500;

/** An error is reported after the messages that the channel has already handed over. */
function pump(
  call: ClientReadableStream<Buffer>,
  operation: Operation,
  emit: Listener<Buffer>,
  signal: AbortSignal | undefined,
  timeoutMs: number,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let hasBegun = false;
    let isOver = false;
    let failure: ServiceError | undefined;
    const timeOut = () => finish(new A2aError('TIMEOUT', `The agent did not answer within ${timeoutMs / 1000} s`));
    const timer = timeoutMs ? setTimeout(timeOut, timeoutMs) : undefined;
    call.once('metadata', () => clearTimeout(timer));
    const finish = (error?: unknown) => {
      isOver = true;
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      if (error !== undefined) {
        call.cancel();
        return reject(error);
      }
      // The agent is about to close it. Servers drop a connection on which stream after stream is reset.
      if (!call.readableEnded) {
        const grace = setTimeout(() => call.cancel(), CLOSE_WAIT_MS).unref();
        call.once('end', () => clearTimeout(grace));
      }
      resolve();
    };
    const abort = () => finish(signal?.reason);
    signal?.addEventListener('abort', abort);
    call.on('error', (error: ServiceError) => {
      failure = error;
    });
    call.on('end', () => isOver || finish(failure && readStatus(statusOf(failure), operation, hasBegun)));
    call.on('data', (bytes: Buffer) => {
      if (isOver) return;
      hasBegun = true;
      try {
        const flow = emit(bytes);
        if (flow === 'stop') finish();
        else if (flow && call.pause()) flow.then(() => call.resume());
      } catch (error) {
        finish(error);
      }
    });
  });
}

function isServiceError(error: unknown): error is ServiceError {
  return error instanceof Error && 'metadata' in error && !(error instanceof A2aError);
}

function statusOf({ code, details: text, metadata }: ServiceError): Status {
  return { code, text, details: metadata.get(DETAILS_KEY)[0] as Buffer | undefined, headers: toHeaders(metadata) };
}

function toMetadata(headers: HeaderMap): Metadata {
  const metadata = new Metadata();
  for (const name in headers) for (const value of [headers[name] ?? []].flat()) metadata.add(name, value);
  return metadata;
}

function toHeaders(metadata: Metadata): HeaderMap {
  return Object.fromEntries(Object.entries(metadata.toJSON()).map(([name, values]) => [name, values.join(', ')]));
}
