import type { EventEmitter } from 'node:events';
import { createSecureContext } from 'node:tls';
import type { StatusObject } from '@grpc/grpc-js';
import {
  Client,
  type ClientReadableStream,
  type ClientUnaryCall,
  credentials,
  Metadata,
  type ServiceError,
} from '@grpc/grpc-js';
import { readExtensions, writeExtensions } from '../../bindings/headers.js';
import { answerTimedOut } from '../../bindings/http/errors.js';
import { codecOfWire } from '../../bindings/index.js';
import { type TransportOptions, timeoutFor, translationWithTraits, type Wire } from '../../bindings/transport.js';
import type { CallContext, Handler, OperationCall } from '../../model/call.js';
import { methodNotFound } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import type { HeaderMap } from '../../model/headers.js';
import { lowerCaseNames, USER_AGENT, VERSION_HEADER } from '../../model/headers.js';
import { copyJson } from '../../model/json.js';
import type { Operation, RequestOf, ResponseOf } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import { agentTraits } from '../../peers/index.js';
import type { PeerTraits } from '../../peers/peer.js';
import type { Translation } from '../../wire/codec.js';
import { readResponse, writeRequest } from '../../wire/operations.js';
import { asBytes, methodOf } from './methods.js';
import { DETAILS_KEY, type GrpcStatus, readStatus } from './status.js';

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

export class GrpcTransport {
  readonly #client: Client;
  #traits: PeerTraits | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly options: TransportOptions,
  ) {
    this.#client = channelTo(new URL(wire.url), options.limits.maxAnswerBytes);
    const { base64Twice } = options;
    if (!codecOfWire(wire).variesByPeer || base64Twice !== undefined) this.#traits = { base64Twice };
  }

  readonly handle: Handler = async (call) => {
    if (call.operation === 'extensionMethod') throw methodNotFound(call.request);
    const { operation } = call;
    const traits = this.#traits ?? (await this.#identify(call));
    const translation = translationWithTraits(this.wire, call, traits, this.options);
    const bytes = this.#write(operation, call.request, translation);
    if (isStreaming(operation))
      return this.#stream(call, bytes, (message) => call.onEvent?.(this.#read(operation, message, translation)));
    try {
      return this.#read(operation, await this.#call(operation, bytes, call), translation);
    } catch (error) {
      throw isServiceError(error) ? readStatus(toGrpcStatus(error), operation, false) : error;
    }
  };

  #stream(call: OperationCall, bytes: Buffer, onMessage: Listener<Buffer>): Promise<void> {
    const { operation, signal } = call;
    signal?.throwIfAborted();
    const { path } = methodOf(this.wire.version, operation);
    const stream = this.#client.makeServerStreamRequest(path, asBytes, asBytes, bytes, this.#metadata(call));
    reportHeaders(stream, call);
    stream.on(
      'metadata',
      this.#replyTo(call, () => stream.emit(STOP)),
    );
    return pump(stream, operation, onMessage, signal, timeoutFor(operation, this.options));
  }

  /** gRPC names no server. How an agent words "task not found" does, and files must be encoded to suit it. */
  async #identify({ signal, headers }: CallContext): Promise<PeerTraits> {
    const probe = this.#write('getTask', { id: crypto.randomUUID() }, {});
    const failure: unknown = await this.#call('getTask', probe, { signal, headers }).catch((error) => error);
    const notFoundText = isServiceError(failure) && !toGrpcStatus(failure).details ? failure.details : '';
    const traits = agentTraits({ server: this.options.server, notFoundText }, undefined);
    const error = isServiceError(failure) ? readStatus(toGrpcStatus(failure), 'getTask', false) : undefined;
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
    if (!signal?.aborted && error?.httpStatus === undefined) this.#traits = traits;
    return traits;
  }

  #call(operation: Operation, bytes: Buffer, context: CallContext): Promise<Buffer> {
    const { signal } = context;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      let replyMetadata: Metadata | undefined;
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
          // Some servers send their headers before a refusal too, so only an answer shows that the call was accepted.
          if (answer && replyMetadata) this.#replyTo(context)(replyMetadata);
          if (answer) resolve(answer);
          else reject(signal?.aborted ? signal.reason : error);
        },
      );
      signal?.addEventListener('abort', cancel);
      reportHeaders(call, context);
      if (context.onReply)
        call.on('metadata', (metadata) => {
          replyMetadata = metadata;
        });
    });
  }

  #replyTo({ onReply }: CallContext, stop?: () => void) {
    return (metadata: Metadata) => {
      const headers = toHeaders(metadata);
      onReply?.({ extensions: readExtensions(headers), version: this.wire.version.id, headers, stop });
    };
  }

  #metadata(context: CallContext): Metadata {
    const headers = {
      ...lowerCaseNames(this.options.headers),
      ...context.headers,
      [VERSION_HEADER]: this.wire.version.id,
    };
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
    this.options.onTraffic?.(`> gRPC ${this.wire.url}${method.path}`, copyJson(json));
    return method.proto.encode(method.request, json, translation.onLoss);
  }

  #read<O extends Operation>(operation: O, bytes: Buffer, translation: Translation): ResponseOf<O> {
    const { version } = this.wire;
    const { proto, response } = methodOf(version, operation);
    let json: unknown;
    try {
      json = proto.decode(response, bytes, this.options.limits.maxDepth);
    } catch (error) {
      throw new A2aError('INVALID_AGENT_RESPONSE', `The agent's answer cannot be read: ${(error as Error).message}`);
    }
    this.options.onTraffic?.('< message', json);
    return readResponse(version.grpc.codec, operation, json, translation);
  }
}

/** A refusal may come with no headers, and have all its metadata in its status. */
function reportHeaders(call: EventEmitter, { incoming }: CallContext): void {
  const report = incoming?.onAgentHeaders;
  if (!report) return;
  call.on('metadata', (metadata: Metadata) => report(toHeaders(metadata)));
  call.on('status', ({ code, metadata }: StatusObject) => code === 0 || report(toHeaders(metadata)));
}

const CLOSE_WAIT_MS = 500;
/** The event by which a stream's reader ends it between messages. */
const STOP = Symbol('stop');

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
    const timeOut = () => finish(answerTimedOut(timeoutMs));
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
    call.on(STOP, () => isOver || finish());
    call.on('end', () => isOver || finish(failure && readStatus(toGrpcStatus(failure), operation, hasBegun)));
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

function toGrpcStatus({ code, details: text, metadata }: ServiceError): GrpcStatus {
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
