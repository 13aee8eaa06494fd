import type { SdkModules } from './loading/modules.js';

// The SDK's own types, found from its classes, so that they are right for whichever copy is bound.

export type RequestContext<M extends SdkModules> = InstanceType<M['server']['RequestContext']>;
export type RequestHandler<M extends SdkModules> = Pick<
  InstanceType<M['server']['DefaultRequestHandler']>,
  'getAgentCard' | 'sendMessage' | 'getTask'
>;
export type Client<M extends SdkModules> = InstanceType<M['client']['Client']>;
export type ClientFactory<M extends SdkModules> = InstanceType<M['client']['ClientFactory']>;
export type ClientFactoryOptions<M extends SdkModules> = ClientFactory<M>['options'];
export type RequestOptions<M extends SdkModules> = NonNullable<Parameters<Client<M>['sendMessage']>[1]>;
export type StreamItem<M extends SdkModules> =
  ReturnType<Client<M>['sendMessageStream']> extends AsyncIterable<infer Item> ? Item : never;

export type HandlerArguments<M extends SdkModules> = ConstructorParameters<M['server']['DefaultRequestHandler']>;
export type SdkAgentCard<M extends SdkModules> = HandlerArguments<M>[0];
export type SdkTaskStore<M extends SdkModules> = HandlerArguments<M>[1];
export type AgentExecutor<M extends SdkModules> = HandlerArguments<M>[2];
export type SdkPushNotificationStore<M extends SdkModules> = NonNullable<HandlerArguments<M>[4]>;
export type SdkSecurityScheme<M extends SdkModules> = NonNullable<SdkAgentCard<M>['securitySchemes']>[string];

export type SdkMessage<M extends SdkModules> = RequestContext<M>['userMessage'];
export type SdkPart<M extends SdkModules> = SdkMessage<M>['parts'][number];
export type SdkRole<M extends SdkModules> = SdkMessage<M>['role'];
export type SdkTask<M extends SdkModules> = NonNullable<RequestContext<M>['task']>;
export type SdkTaskStatus<M extends SdkModules> = NonNullable<SdkTask<M>['status']>;
export type SdkTaskState<M extends SdkModules> = SdkTaskStatus<M>['state'];
export type SdkArtifact<M extends SdkModules> = NonNullable<SdkTask<M>['artifacts']>[number];

/** What an executor may publish: the bare object in 0.3, and `{ kind, data }` in 1.x. */
export type AgentEvent<M extends SdkModules> =
  SdkEventBus<M> extends { publish(event: infer Event): void } ? Event : never;
export type SdkEventBus<M extends SdkModules> = Parameters<AgentExecutor<M>['execute']>[1];
export type EventOf<M extends SdkModules, Kind> = Extract<AgentEvent<M>, { kind: Kind }>;
export type Unwrapped<Event> = Event extends { data: infer Data } ? Data : Event;
export type SdkStatusUpdate<M extends SdkModules> = Unwrapped<EventOf<M, 'status-update' | 'statusUpdate'>>;
export type SdkArtifactUpdate<M extends SdkModules> = Unwrapped<EventOf<M, 'artifact-update' | 'artifactUpdate'>>;

/** One of the SDK's objects that can also be published as it is, under either major. */
export type Publishable<M extends SdkModules, Kind> = Unwrapped<EventOf<M, Kind>> & EventOf<M, Kind>;

export type Metadata = Record<string, unknown>;
