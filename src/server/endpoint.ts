import { readExtensions } from '../bindings/headers.js';
import { callerTraits } from '../bindings/peer.js';
import { A2aError } from '../model/errors.js';
import type { Listener } from '../model/event-stream.js';
import type { Fields } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import {
  type A2aService,
  type Binding,
  type CallContext,
  type ExtensionCall,
  type HeaderMap,
  invoke,
  isStreaming,
  type Operation,
  type Reply,
} from '../model/service.js';
import type { Codec, ProtocolVersion, Translation } from '../wire/codec.js';
import { readRequest, writeResult } from '../wire/operations.js';
import { requireVersion } from '../wire/versions.js';
import { advertise } from './cards.js';
import type { ServedAgent, ServerSettings } from './served-agent.js';

/** A call as any binding hands it over, with its version settled. */
export interface WireCall {
  binding: Binding;
  version: ProtocolVersion;
  codec: Codec;
  headers: HeaderMap;
  query: string;
  signal: AbortSignal;
  publicUrl(): string;
  onReply(reply: Reply): void;
  /** Takes each event of a stream, written in the call's dialect. */
  emit: Listener<unknown>;
}

/** One agent as the bindings see it: JSON in the caller's dialect goes in, and comes out. */
export class Endpoint {
  readonly #services: Map<ProtocolVersion, A2aService>;

  constructor(
    readonly path: string,
    readonly agent: ServedAgent,
    readonly settings: ServerSettings,
  ) {
    const service = forAllCallers(agent.service, path, settings);
    this.#services = new Map(settings.versions.map((version) => [version, version.towardsCaller(service)]));
  }

  /** Resolves with a unary operation's result, or with nothing when a stream has ended. */
  async call(operation: Operation, params: unknown, call: WireCall): Promise<unknown> {
    const { codec, version, binding } = call;
    const service = this.#services.get(version) as A2aService;
    const untranslatable: Loss[] = [];
    const context = this.#contextFor(call, untranslatable);
    if (this.agent.authenticate) context.caller = await this.agent.authenticate(call);
    const traits = binding === 'JSONRPC' ? undefined : callerTraits(call.headers, this.settings.callersBase64Twice);
    const translation: Translation = {
      keepUnknown: this.agent.relays,
      streaming: isStreaming(operation),
      base64Twice: traits?.base64Twice,
      rejectsUnknown: traits?.rejectsUnknown,
      onLoss: this.agent.relays ? context.onLoss : undefined,
      onKept: (loss) => untranslatable.includes(loss) || untranslatable.push(loss),
    };
    const request = readRequest(codec, operation, params, translation);

    if (!isStreaming(operation))
      return writeResult(codec, operation, await invoke(service, operation, request as never, context), translation);
    return invoke(service, operation, request as never, context).pipe((event) =>
      call.emit(writeResult(codec, operation, event, translation)),
    );
  }

  async callExtension(extension: ExtensionCall, call: WireCall): Promise<unknown> {
    await this.agent.authenticate?.(call);
    if (this.agent.extension) return this.agent.extension(extension, this.#contextFor(call, []), call.emit);
    throw new A2aError('METHOD_NOT_FOUND', `Method not found: ${(extension.path ?? extension.method).slice(0, 100)}`);
  }

  #contextFor(
    { binding, version, headers, query, signal, publicUrl, onReply }: WireCall,
    untranslatable: Loss[],
  ): CallContext {
    return {
      signal,
      extensions: readExtensions(headers),
      headers: undefined,
      query: undefined,
      caller: undefined,
      onReply,
      onLoss: this.settings.onLoss,
      incoming: { version: version.id, binding, headers, query, untranslatable, publicUrl },
    };
  }
}

/** What the server adds to any service, for callers of every version. */
function forAllCallers(service: A2aService, path: string, settings: ServerSettings): A2aService {
  return {
    ...service,
    async getExtendedAgentCard(request, context) {
      const card = advertise(
        await service.getExtendedAgentCard(request, context),
        context.incoming?.publicUrl() ?? '',
        path,
        settings,
      );
      const { jsonRpc, rest } = requireVersion(context.incoming?.version ?? '');
      const shapes = [jsonRpc, rest].map(({ codec }) => codec.writers.card(card, {}) as Fields);
      return settings.signer ? { ...card, signatures: await settings.signer.sign(shapes) } : card;
    },
    async getTaskPushNotificationConfig(request, context) {
      if (request.id !== undefined) return service.getTaskPushNotificationConfig(request, context);
      // A config made with no id has the task's id in some SDKs and a random one in others.
      try {
        return await service.getTaskPushNotificationConfig({ ...request, id: request.taskId }, context);
      } catch (error) {
        const listed = await service.listTaskPushNotificationConfigs(request, context).catch(() => undefined);
        if (!listed?.configs[0]) throw error;
        return listed.configs[0];
      }
    },
  };
}
