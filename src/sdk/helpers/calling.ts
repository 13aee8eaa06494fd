import type { JsonObject } from '../../model/json.js';
import type { SendMessageConfiguration } from '../../model/requests.js';
import { StepBuilder } from '../../model/steps.js';
import type { StreamResponse, Task } from '../../model/task.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk, StreamItemKind } from '../objects.js';
import { readEventKind } from '../objects.js';
import type {
  Client,
  ClientFactory,
  ClientFactoryOptions,
  Metadata,
  RequestOptions,
  SdkArtifactUpdate,
  SdkMessage,
  SdkStatusUpdate,
  SdkTask,
  StreamItem,
} from '../types.js';

/** The SDK's object for each kind of event. */
export interface StreamItemValues<M extends SdkModules> {
  task: SdkTask<M>;
  message: SdkMessage<M>;
  statusUpdate: SdkStatusUpdate<M>;
  artifactUpdate: SdkArtifactUpdate<M>;
}

/** Checking `kind` narrows `value`. */
export type ReadStreamItem<M extends SdkModules> = {
  [Kind in StreamItemKind]: { kind: Kind; value: StreamItemValues<M>[Kind] };
}[StreamItemKind];

/** The task as it stands after `update`, or a lone message. With no `update`, the agent sent the whole task. */
export type NormalizedItem<M extends SdkModules> =
  | { task: SdkTask<M>; update?: SdkStatusUpdate<M> | SdkArtifactUpdate<M>; message?: undefined }
  | { message: SdkMessage<M>; task?: undefined; update?: undefined };

export interface ClientSettings {
  fetch?: typeof fetch;
  polling?: boolean;
  acceptedOutputModes?: string[];
  preferredTransports?: string[];
}

export interface CallingHelpers<M extends SdkModules> {
  /** Options for `new ClientFactory(...)`. Under 1.x they let the client reach 0.3 agents too. */
  makeClientConfig(settings?: ClientSettings): ClientFactoryOptions<M>;
  /** A factory like this one whose stock transports and card resolver use another `fetch`. */
  rebindClientFactoryFetch(factory: ClientFactory<M>, fetchImpl: typeof fetch): ClientFactory<M>;
  /** Streams the answer, as the SDK's own items. An agent that cannot stream gives one. */
  sendMessage(
    client: Client<M>,
    message: SdkMessage<M>,
    options?: RequestOptions<M> & { metadata?: Metadata; configuration?: SendMessageConfiguration },
  ): AsyncGenerator<StreamItem<M>, void, undefined>;
  /** Takes a stream's item, or the `update` of a normalized one. */
  streamItemKind(item: object): StreamItemKind;
  /** With a kind, it says whether a normalized item's `update` is of that kind, and narrows its type. */
  streamItemKind<Kind extends StreamItemKind>(
    update: StreamItemValues<M>[StreamItemKind] | undefined,
    kind: Kind,
  ): update is StreamItemValues<M>[Kind];
  /** A stream's item without the wrapper of 1.x, beside its kind. */
  readStreamItem(item: StreamItem<M>): ReadStreamItem<M>;
  /** Make one for each stream. */
  makeStreamNormalizer(): (item: StreamItem<M>) => NormalizedItem<M>;
}

export function callingHelpers(sdk: Sdk): CallingHelpers<SdkModules> {
  const { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } = sdk.modules.client;
  const transportClasses = RestTransportFactory
    ? [JsonRpcTransportFactory, RestTransportFactory]
    : [JsonRpcTransportFactory];

  return {
    makeClientConfig({ fetch: fetchImpl, preferredTransports, ...clientConfig } = {}) {
      const options = { fetchImpl, legacyCompat: { enabled: true } };
      const transports = transportClasses.map((Transport) => new Transport(options));
      // 0.3.6 has no HTTP+JSON client, and refuses a preference for one.
      const available = preferredTransports?.filter((name) =>
        transports.some(({ protocolName }) => protocolName === name),
      );
      return {
        transports,
        cardResolver: new DefaultAgentCardResolver(options),
        preferredTransports: available,
        clientConfig,
      };
    },

    rebindClientFactoryFetch({ options }, fetchImpl) {
      const rebound = (part: { options?: object }) => {
        const Stock = [...transportClasses, DefaultAgentCardResolver].find(
          (candidate) => part.constructor === candidate,
        );
        return Stock ? new Stock({ ...part.options, fetchImpl }) : part;
      };
      return new ClientFactory({
        ...options,
        transports: options.transports.map(rebound),
        cardResolver: rebound(options.cardResolver ?? new DefaultAgentCardResolver()),
      });
    },

    sendMessage(client, message, { metadata, configuration, ...options } = {}) {
      const request = sdk.toObject('sendMessageRequest', {
        message: sdk.fromObject('message', message, {}),
        metadata: metadata as JsonObject,
        configuration,
      });
      // What is left unset comes from the client's own configuration.
      if (!configuration) delete request.configuration;
      return client.sendMessageStream(request, options);
    },

    // `items.map(streamItemKind)` passes an index, which is no kind.
    streamItemKind: ((item: object | undefined, kind?: unknown) =>
      typeof kind === 'string'
        ? item !== undefined && readEventKind(item).kind === kind
        : readEventKind(item).kind) as CallingHelpers<SdkModules>['streamItemKind'],

    readStreamItem: (item) => readEventKind(item) as ReadStreamItem<SdkModules>,

    makeStreamNormalizer() {
      // The reducer looks only at fields that the model and both majors name alike, so it can fold the SDK's objects.
      const steps = new StepBuilder(undefined, (task) => sdk.toObject('task', task) as unknown as Task);
      return (item) => {
        const { kind, value } = readEventKind(item);
        const { task, message } = steps.step({ [kind]: value } as StreamResponse);
        if (!task) return { message };
        return (
          kind === 'task' || kind === 'message' ? { task } : { task, update: value }
        ) as NormalizedItem<SdkModules>;
      };
    },
  };
}
