import { Materialiser } from '../client/progress.js';
import type { Fields, JsonObject } from '../model/json.js';
import type { SendMessageConfiguration } from '../model/requests.js';
import type { Task as ModelTask, StreamResponse } from '../model/task.js';
import type { SdkModules } from './modules.js';
import { fromObject, type Sdk, unwrapped } from './objects.js';
import type {
  Client,
  ClientFactory,
  ClientFactoryOptions,
  Message,
  Metadata,
  RequestOptions,
  StreamItem,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatusUpdateEvent,
} from './types.js';

export type StreamItemKind = 'task' | 'message' | 'statusUpdate' | 'artifactUpdate';

/** The task as it stands after `update`, or a lone message. With no `update`, the agent sent the whole task. */
export type NormalizedItem<M extends SdkModules> =
  | { task: Task<M>; update?: TaskStatusUpdateEvent<M> | TaskArtifactUpdateEvent<M>; message?: undefined }
  | { message: Message<M>; task?: undefined; update?: undefined };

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
    message: Message<M>,
    options?: RequestOptions<M> & { metadata?: Metadata; configuration?: SendMessageConfiguration },
  ): AsyncGenerator<StreamItem<M>, void, undefined>;
  /** Takes a stream's item, or the `update` of a normalized one. */
  streamItemKind(item: object): StreamItemKind;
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
        message: fromObject('message', message, {}),
        metadata: metadata as JsonObject,
        configuration,
      });
      // What is left unset comes from the client's own configuration.
      if (!configuration) delete request.configuration;
      return client.sendMessageStream(request, options);
    },

    streamItemKind: (item) => kindAndValue(item)[0],

    makeStreamNormalizer() {
      // The reducer looks only at fields that the model and both majors name alike, so it can fold the SDK's objects.
      const materialiser = new Materialiser(undefined, (task) => sdk.toObject('task', task) as unknown as ModelTask);
      return (item) => {
        const [kind, value] = kindAndValue(item);
        const { task, message } = materialiser.step({ [kind]: value } as StreamResponse);
        if (!task) return { message };
        return (kind === 'task' || kind === 'message' ? { task } : { task, update: value }) as never;
      };
    },
  };
}

function kindAndValue(item: unknown): [StreamItemKind, Fields] {
  const inner = unwrapped(item) as Fields;
  if (inner !== item) return Object.entries(inner)[0] as [StreamItemKind, Fields];
  return [
    'artifact' in inner ? 'artifactUpdate' : 'messageId' in inner ? 'message' : 'id' in inner ? 'task' : 'statusUpdate',
    inner,
  ];
}
