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

/** An event with its kind. Checking `kind` narrows the type of `value`. */
export type ReadStreamItem<M extends SdkModules> = {
  [Kind in StreamItemKind]: { kind: Kind; value: StreamItemValues<M>[Kind] };
}[StreamItemKind];

/** The task as it stands after `update`, or a lone message. With no `update`, the agent sent the whole task. */
export type NormalizedItem<M extends SdkModules> =
  | { task: SdkTask<M>; update?: SdkStatusUpdate<M> | SdkArtifactUpdate<M>; message?: undefined }
  | { message: SdkMessage<M>; task?: undefined; update?: undefined };

/** The options of `makeClientConfig`. */
export interface ClientSettings {
  /** Sends every request, including the one for the card. Default: the global `fetch`. */
  fetch?: typeof fetch;
  /** Makes the client's `sendMessage` return without waiting for the task, so that you can poll. Default false. */
  polling?: boolean;
  /** The media types that the client can accept in answers. Default: any. */
  acceptedOutputModes?: string[];
  /** The bindings to prefer, in order, such as `TP_JSONRPC`. Default: the card's order. */
  preferredTransports?: string[];
}

/** The shim's functions for calling an agent. */
export interface CallingHelpers<M extends SdkModules> {
  /**
   * Makes the options for the SDK's `new ClientFactory(...)`. Under 1.x, they let the client call 0.3 agents too.
   *
   * @example
   * import { ClientFactory } from '@a2a-js/sdk/client';
   * import { makeClientConfig } from 'a2a-interop/sdk';
   *
   * export const client = await new ClientFactory(makeClientConfig()).createFromUrl('https://agent.example.com');
   */
  makeClientConfig(settings?: ClientSettings): ClientFactoryOptions<M>;
  /** Copies a client factory, so that the SDK's own transports and card resolver use another `fetch`. */
  rebindClientFactoryFetch(factory: ClientFactory<M>, fetchImpl: typeof fetch): ClientFactory<M>;
  /**
   * Sends a message, and yields the SDK's own stream items. An agent that cannot stream yields one item.
   *
   * @example
   * import type { Client } from '@a2a-js/sdk/client';
   * import { makeMessage, makeTextPart, sendMessage, streamItemKind } from 'a2a-interop/sdk';
   *
   * export async function greet(client: Client) {
   *   const message = makeMessage({ role: 'user', parts: [makeTextPart('Hello')] });
   *   for await (const item of sendMessage(client, message)) console.log(streamItemKind(item));
   * }
   */
  sendMessage(
    client: Client<M>,
    message: SdkMessage<M>,
    options?: RequestOptions<M> & { metadata?: Metadata; configuration?: SendMessageConfiguration },
  ): AsyncGenerator<StreamItem<M>, void, undefined>;
  /** Returns the kind of a stream's item, or of the `update` of a normalized item. */
  streamItemKind(item: object): StreamItemKind;
  /** Given a kind, it returns whether a normalized item's `update` is of that kind, and narrows its type. */
  streamItemKind<Kind extends StreamItemKind>(
    update: StreamItemValues<M>[StreamItemKind] | undefined,
    kind: Kind,
  ): update is StreamItemValues<M>[Kind];
  /** Returns a stream's item as `{ kind, value }`, without the wrapper that 1.x puts around it. */
  readStreamItem(item: StreamItem<M>): ReadStreamItem<M>;
  /**
   * Makes a function that takes each item of a stream, and returns the whole task so far. Make a new one for each
   * stream.
   *
   * @example
   * import type { Message } from '@a2a-js/sdk';
   * import type { Client } from '@a2a-js/sdk/client';
   * import { makeStreamNormalizer, sendMessage, TS_COMPLETED, taskState } from 'a2a-interop/sdk';
   *
   * export async function follow(client: Client, message: Message) {
   *   const normalize = makeStreamNormalizer();
   *   for await (const item of sendMessage(client, message)) {
   *     const { task } = normalize(item);
   *     if (taskState(task) === TS_COMPLETED) console.log(task?.artifacts);
   *   }
   * }
   */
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
