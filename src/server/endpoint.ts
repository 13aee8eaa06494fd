import { readExtensions } from '../bindings/headers.js';
import type { DecodedRequest } from '../bindings/http/inbound.js';
import { BINDINGS } from '../bindings/index.js';
import type { Handler, Incoming, OperationCall } from '../model/call.js';
import { createCall } from '../model/call.js';
import type { CallRecord } from '../model/call-record.js';
import { originOf } from '../model/call-record.js';
import type { Listener } from '../model/event-stream.js';
import { MAX_PROTOCOL_VALUES } from '../model/json/parse.js';
import { rawReading } from '../model/json/raw-text.js';
import type { ReadOptions } from '../model/json/reader.js';
import { refuseRounding } from '../model/json/rounding.js';
import { SDK_LOSSES } from '../model/loss.js';
import type { Operation, ResponseOf } from '../model/operations.js';
import { isStreaming, runsTask } from '../model/operations.js';
import type { Repair } from '../model/repair.js';
import type { StreamResponse } from '../model/task.js';
import { callerTraits } from '../peers/callers.js';
import { javaCallers } from '../peers/java-sdk.js';
import type { ClientForm } from '../peers/peer.js';
import { allowList } from '../pipeline/allow-list.js';
import { authentication } from '../pipeline/authentication.js';
import { chunkForms, inClientForm } from '../pipeline/chunk-forms.js';
import type { CallHead, HeadInterceptor } from '../pipeline/compose.js';
import { compose, withInterceptors } from '../pipeline/compose.js';
import { historyLength } from '../pipeline/history-length.js';
import { listingRules } from '../pipeline/listing.js';
import { observeCalls } from '../pipeline/observers.js';
import { withPlainPayloads } from '../pipeline/plain-payloads.js';
import { requiredScopes } from '../pipeline/scopes.js';
import { streamOrder } from '../pipeline/stream-order.js';
import { noteEvent, noteRequestedTask, noteResult } from '../pipeline/task-notes.js';
import { webhookDialects } from '../pipeline/webhooks/interceptor.js';
import type { Codec, Translation } from '../wire/codec.js';
import { readRequest, writeResponse } from '../wire/operations.js';
import { servingOf } from '../wire/serving.js';
import type { ProtocolVersion } from '../wire/version.js';
import { extendedCard } from './cards/extended.js';
import { CardHistory } from './cards/last-modified.js';
import { callerCluesOf } from './negotiation.js';
import { AgentReporter } from './reporter.js';
import type { ServedAgent } from './served-agent.js';
import type { ServerSettings } from './settings.js';

/** A call as a binding hands it over: its version is settled, and its request is still in the caller's dialect. */
export interface WireCall extends CallHead {
  version: string;
  protocol: ProtocolVersion;
  decoded: DecodedRequest;
  /** Set for a client that cannot read its version's plain answers. */
  form?: ClientForm;
  incoming: Incoming;
  /** Takes each event of a stream, written in the caller's dialect. */
  writeEvent: Listener<unknown>;
  /** Takes the result, written likewise, or nothing when a stream has ended. */
  writeResult(result: unknown): void;
}

/** One agent as the bindings see it. Every server's pipeline is put together here, and only here. */
export class Endpoint {
  /** Runs a call to its end. It rejects only with an `A2aError`. */
  readonly handle: (call: WireCall) => Promise<unknown>;
  /** How to read a request's JSON. */
  readonly reading: ReadOptions;
  /** Says who is calling, within the rate limit on failures. Absent for an agent that anyone may call. */
  readonly authentication: HeadInterceptor | undefined;
  readonly cardHistory = new CardHistory();
  readonly #pipelines: Map<ProtocolVersion, Handler>;
  readonly #reporter: AgentReporter | undefined;

  readonly #onRepair = (repair: Repair) => this.settings.counters.recordRepair(this.path, repair);

  constructor(
    readonly path: string,
    readonly agent: ServedAgent,
    readonly settings: ServerSettings,
    /** Agents in one realm mean the same caller by the same id. */
    realm = '',
  ) {
    const { authenticate, takesRaw } = agent;
    const users = [...settings.interceptors, ...(agent.interceptors ?? [])];
    this.#reporter = agent.reportsTasks ? undefined : new AgentReporter(path, settings);
    this.reading = {
      maxDepth: settings.limits.maxDepth,
      maxProtocolValues: takesRaw && MAX_PROTOCOL_VALUES,
      maxValues: agent.relays && users.length === 0 ? undefined : settings.limits.maxValues,
      onLongDecimal: agent.exactNumbers ? refuseRounding : undefined,
      keepsRaw: takesRaw && rawReading(settings.platform.isUtf8),
    };
    const { rateLimiter } = settings;
    const checking = authenticate && authentication(authenticate);
    this.authentication = checking && (rateLimiter?.limitFailures(checking, authenticate?.securitySchemes) ?? checking);
    // These come before the request is read, so that a stranger costs no checking and learns nothing from it.
    this.handle = compose<WireCall>(
      [
        recordCalls(settings, path),
        this.authentication,
        rateLimiter?.limitCalls(realm, agent.identify),
        agent.allow && allowList(agent.allow),
        authenticate && requiredScopes(agent.securityRequirements),
      ],
      (call) => this.#dispatch(call),
    );
    const shared = withInterceptors(
      [
        extendedCard(path, settings),
        javaCallers,
        chunkForms(settings.limits.maxAnswerBytes),
        agent.prepare,
        ...(takesRaw ? withPlainPayloads(users) : users),
        agent.admit,
        agent.ownership?.interceptor,
        listingRules(agent.tellsCallerApart),
        webhookDialects(settings.webhookSender, agent.webhooks),
        historyLength,
        streamOrder,
      ],
      agent.handler,
    );
    this.#pipelines = new Map(
      settings.versions.map((version) => [version, withInterceptors([servingOf(version).callerAdapter], shared)]),
    );
  }

  /** Reads the request into the model, runs the pipeline, and writes what comes back in the caller's dialect. */
  #dispatch(wireCall: WireCall): Promise<unknown> {
    const { protocol, decoded, form, writeEvent, writeResult } = wireCall;
    const { headers, query, signal, caller, version, binding, onReply, incoming } = wireCall;
    if (runsTask(decoded.operation) || decoded.operation === 'subscribeToTask') incoming.reservation.open();
    const extensions = readExtensions(headers);
    const onLoss = this.settings.counters.recordLoss;
    const context = {
      headers,
      query,
      signal,
      extensions,
      caller,
      version,
      binding,
      onReply,
      onLoss,
      onRepair: this.#onRepair,
      incoming,
    };
    const pipeline = this.#pipelines.get(protocol) as Handler;
    if (decoded.operation === 'extensionMethod') {
      return pipeline({
        ...context,
        operation: decoded.operation,
        request: decoded.request,
        onResult: writeEvent,
      }).then(writeResult);
    }

    const { operation } = decoded;
    const codec = BINDINGS[binding].codecOf(servingOf(protocol));
    const translation = this.#translationFor(wireCall, codec);
    const write = (response: unknown) =>
      writeResponse(codec, operation, response as ResponseOf<Operation>, translation);
    const request = readRequest(codec, operation, decoded.params, translation);
    const record = incoming.record as CallRecord;
    const onEvent = translation.streaming
      ? (event: StreamResponse) => {
          noteEvent(record, event);
          return writeEvent(write(event));
        }
      : undefined;
    const call = createCall(operation, request, context, onEvent);
    noteRequestedTask(record, call as OperationCall);
    const answer = form ? inClientForm(form, pipeline) : pipeline;
    const beganAt = this.#reporter && runsTask(operation) ? performance.now() : undefined;
    return answer(call).then((result) => {
      noteResult(record, operation, result);
      if (beganAt !== undefined) this.#reportTask(record, beganAt);
      return writeResult(onEvent ? undefined : write(result));
    });
  }

  /** An answer with no task is a direct reply. */
  #reportTask(record: CallRecord, beganAt: number): void {
    const { taskId, taskState = 'TASK_STATE_COMPLETED' } = record;
    this.#reporter?.taskSettled(taskId, taskState, undefined, { origin: originOf(record), beganAt });
  }

  #translationFor({ operation, headers, query = '', incoming }: WireCall, codec: Codec): Translation {
    const { relays, vouchesForIds } = this.agent;
    const { callersBase64Twice, counters } = this.settings;
    const translation: Translation = {
      keepUnknown: relays,
      dropsUnknownIds: vouchesForIds,
      streaming: isStreaming(operation),
      onLoss: relays ? counters.recordLoss : undefined,
      onKept(loss) {
        incoming.untranslatable = (incoming.untranslatable ?? new Set()).add(loss);
      },
    };
    if (!codec.variesByPeer) return translation;
    // A hosted agent has no use for what A2A does not define, so it counts only what the caller's SDK loses.
    translation.onLoss ??= (loss) => SDK_LOSSES.includes(loss) && counters.recordLoss(loss);
    return Object.assign(translation, callerTraits(callerCluesOf(headers, query), callersBase64Twice));
  }
}

/** Counts and logs a request that failed before it could be handled. It rejects with what the caller may be told. */
export function refuseCall(settings: ServerSettings, agentPath: string, head: CallHead, failure: unknown) {
  return compose<CallHead>([recordCalls(settings, agentPath)], () => Promise.reject(failure))(head);
}

function recordCalls({ observers, callLog, platform }: ServerSettings, agentPath: string): HeadInterceptor {
  return observeCalls([...observers, callLog], agentPath, platform.tracer);
}
