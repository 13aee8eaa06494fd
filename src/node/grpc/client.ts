import type { SecureContext } from 'node:tls';
import { readExtensions, writeExtensions } from '../../bindings/headers.js';
import { codecOfWire } from '../../bindings/index.js';
import { type TransportOptions, timeoutFor, translationWithTraits, type Wire } from '../../bindings/transport.js';
import type { Reservation } from '../../model/budget.js';
import type { CallContext, Handler } from '../../model/call.js';
import { methodNotFound } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { lowerCaseNames, USER_AGENT, VERSION_HEADER } from '../../model/headers.js';
import { copyJson } from '../../model/json.js';
import { ANSWER_FACTOR } from '../../model/limits.js';
import type { Operation, RequestOf, ResponseOf } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import type { StreamResponse } from '../../model/task.js';
import { agentTraits } from '../../peers/index.js';
import type { PeerTraits } from '../../peers/peer.js';
import type { Translation } from '../../wire/codec.js';
import { readResponse, writeRequest } from '../../wire/operations.js';
import { type Channel, channelTo } from './channel.js';
import { type GrpcRequest, sendGrpcRequest, unreadableAnswer } from './client-stream.js';
import { PREFIX_BYTES, toFrame } from './messages.js';
import { methodOf } from './methods.js';
import { type GrpcStatus, readStatus, STATUS_NAMES } from './status.js';
import { ValueCounter } from './values.js';

/** The most that `grpc-timeout` can state in milliseconds. */
const MAX_TIMEOUT_MS = 99_999_999;

/** The calling side of gRPC, for one wire. */
export class GrpcTransport {
  readonly #url: URL;
  readonly #channel: Channel | undefined;
  #traits: PeerTraits | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly options: TransportOptions,
    /** Gives the agent's own certificates, as they now are. */
    private readonly secureContext?: () => SecureContext,
  ) {
    this.#url = new URL(wire.url);
    if (!secureContext) this.#channel = channelTo(this.#url);
    const { base64Twice } = options;
    if (!codecOfWire(wire).variesByPeer || base64Twice !== undefined) this.#traits = { base64Twice };
  }

  readonly handle: Handler = async (call) => {
    if (call.operation === 'extensionMethod') throw methodNotFound(call.request);
    const { operation } = call;
    const reservation = call.incoming?.reservation;
    const traits = this.#traits ?? (await this.#identify(call));
    const translation = translationWithTraits(this.wire, call, traits, this.options);
    const frame = this.#write(operation, call.request, translation, reservation);
    const record = call.incoming?.record;
    if (record) record.upstreamGrpcStatus = undefined;
    let answer: { value: unknown } | undefined;
    const failure = await this.#send(operation, frame, call, (bytes) => {
      const value = this.#read(operation, bytes, translation, reservation);
      answer = { value: isStreaming(operation) ? undefined : value };
      return isStreaming(operation) ? call.onEvent?.(value as StreamResponse) : undefined;
    });
    if (record) record.upstreamGrpcStatus = STATUS_NAMES[failure?.code ?? 0];
    if (failure) throw readStatus(failure, operation, isStreaming(operation) && answer !== undefined);
    if (!answer && !isStreaming(operation)) throw unreadableAnswer(new Error('It has no message'));
    return answer?.value;
  };

  /**
   * Finds out which SDK the agent uses, since SDKs encode files differently. gRPC has no `Server` header, so this goes
   * by the wording of "task not found".
   */
  async #identify({ signal, headers }: CallContext): Promise<PeerTraits> {
    const probe = this.#write('getTask', { id: crypto.randomUUID() }, {}, undefined);
    const failure = await this.#send('getTask', probe, { signal, headers }, () => undefined);
    const notFoundText = failure && !failure.details ? failure.text : '';
    const traits = agentTraits({ server: this.options.server, notFoundText }, undefined);
    const error = failure && readStatus(failure, 'getTask', false);
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT')) throw error;
    if (error?.httpStatus === undefined) this.#traits = traits;
    return traits;
  }

  #send(
    operation: Operation,
    frame: Buffer,
    context: CallContext,
    onMessage: GrpcRequest['onMessage'],
  ): Promise<GrpcStatus | undefined> {
    const { signal, incoming, onReply } = context;
    const timeoutMs = timeoutFor(operation, this.options);
    const headers = this.#headers(operation, context);
    if (timeoutMs && timeoutMs <= MAX_TIMEOUT_MS && !isStreaming(operation))
      headers['grpc-timeout'] = `${Math.ceil(timeoutMs)}m`;
    return sendGrpcRequest(this.#channel ?? channelTo(this.#url, this.secureContext?.()), {
      operation,
      headers,
      frame,
      signal,
      timeoutMs,
      // A task has the message in its history, and may have it again as its result.
      maxBytes: this.options.limits.maxAnswerBytes + 2 * frame.length,
      reservation: incoming?.reservation,
      onMetadata: incoming?.onAgentHeaders && ((received) => incoming.onAgentHeaders?.(metadataOf(received))),
      onAccepted: (received, stop) =>
        onReply?.({
          extensions: readExtensions(received),
          version: this.wire.version.id,
          headers: metadataOf(received),
          stop: isStreaming(operation) ? stop : undefined,
        }),
      onMessage,
    });
  }

  #headers(operation: Operation, context: CallContext): HeaderMap {
    const { version } = this.wire;
    const headers = Object.assign(lowerCaseNames(this.options.headers), lowerCaseNames(context.headers));
    writeExtensions(headers, context.extensions, version);
    for (const name in headers)
      if (!/^[\w.-]+$/.test(name) || /[^ -~]/.test(String(headers[name])))
        throw new A2aError(
          'INVALID_REQUEST',
          'A header cannot be sent as gRPC metadata, which must be printable ASCII',
        );
    headers[VERSION_HEADER] = version.id;
    headers[':method'] = 'POST';
    headers[':path'] = methodOf(version, operation).path;
    headers['content-type'] = 'application/grpc';
    headers['user-agent'] ??= USER_AGENT;
    headers['grpc-accept-encoding'] = 'identity,deflate,gzip';
    headers.te = 'trailers';
    return headers;
  }

  #write<O extends Operation>(
    operation: O,
    request: RequestOf<O>,
    translation: Translation,
    reservation: Reservation | undefined,
  ): Buffer {
    const { version } = this.wire;
    const method = methodOf(version, operation);
    const json = writeRequest(version.grpc.codec, operation, request, translation);
    this.options.onTraffic?.(`> gRPC ${this.wire.url}${method.path}`, copyJson(json));
    const values = new ValueCounter(this.options.limits.maxValues, reservation?.budget, (bytes) =>
      reservation?.hold(reservation.held + bytes),
    );
    const frame = method.proto.encode(method.request, json, translation.onLoss, PREFIX_BYTES, values);
    values.chargeRest();
    return toFrame(frame);
  }

  #read<O extends Operation>(
    operation: O,
    bytes: Buffer,
    translation: Translation,
    reservation: Reservation | undefined,
  ): ResponseOf<O> {
    const { version } = this.wire;
    const { limits } = this.options;
    const { proto, response } = methodOf(version, operation);
    let reserved = 0;
    const values = new ValueCounter(limits.maxValues * ANSWER_FACTOR, reservation?.budget, (more) => {
      reservation?.addAnswer(more);
      reserved += more;
    });
    let json: unknown;
    try {
      json = proto.decode(response, bytes, limits.maxDepth, values);
      values.chargeRest();
    } catch (error) {
      throw hasCode(error, 'UNAVAILABLE', 'INTERNAL_ERROR') ? error : unreadableAnswer(error as Error);
    } finally {
      // From here on, whoever writes the answer out counts it.
      reservation?.addAnswer(-reserved, false);
    }
    this.options.onTraffic?.('< message', json);
    return readResponse(version.grpc.codec, operation, json, translation);
  }
}

/** Headers or trailers, without those of the protocol itself. */
function metadataOf(received: HeaderMap): HeaderMap {
  const metadata: HeaderMap = {};
  for (const name in received) if (name[0] !== ':' && !name.startsWith('grpc-')) metadata[name] = received[name];
  return metadata;
}
