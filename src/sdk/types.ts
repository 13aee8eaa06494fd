import type { SdkModules } from './loading/modules.js';

// The SDK's own types, found from its classes, so that they are right for whichever copy is bound.

/** The SDK's `RequestContext`, which an executor receives. */
export type RequestContext<M extends SdkModules> = InstanceType<M['server']['RequestContext']>;
/** The methods that a request handler of the SDK must have. */
export type RequestHandler<M extends SdkModules> = Pick<
  InstanceType<M['server']['DefaultRequestHandler']>,
  'getAgentCard' | 'sendMessage' | 'getTask'
>;
/** The SDK's `Client`. */
export type Client<M extends SdkModules> = InstanceType<M['client']['Client']>;
/** The SDK's `ClientFactory`. */
export type ClientFactory<M extends SdkModules> = InstanceType<M['client']['ClientFactory']>;
/** The options of the SDK's `ClientFactory`. */
export type ClientFactoryOptions<M extends SdkModules> = ClientFactory<M>['options'];
/** The options of one call of the SDK's `Client`. */
export type RequestOptions<M extends SdkModules> = NonNullable<Parameters<Client<M>['sendMessage']>[1]>;
/** One item of a stream from the SDK's `Client`. */
export type StreamItem<M extends SdkModules> =
  ReturnType<Client<M>['sendMessageStream']> extends AsyncIterable<infer Item> ? Item : never;

/** The constructor arguments of the SDK's `DefaultRequestHandler`. */
export type HandlerArguments<M extends SdkModules> = ConstructorParameters<M['server']['DefaultRequestHandler']>;
/** The SDK's `AgentCard`. */
export type SdkAgentCard<M extends SdkModules> = HandlerArguments<M>[0];
/** The SDK's `TaskStore`. */
export type SdkTaskStore<M extends SdkModules> = HandlerArguments<M>[1];
/** The SDK's `AgentExecutor`, which is an agent's code. */
export type AgentExecutor<M extends SdkModules> = HandlerArguments<M>[2];
/** The SDK's `PushNotificationStore`. */
export type SdkPushNotificationStore<M extends SdkModules> = NonNullable<HandlerArguments<M>[4]>;
/** The SDK's `SecurityScheme`. */
export type SdkSecurityScheme<M extends SdkModules> = NonNullable<SdkAgentCard<M>['securitySchemes']>[string];

/** The SDK's `Message`. */
export type SdkMessage<M extends SdkModules> = RequestContext<M>['userMessage'];
/** The SDK's `Part`. */
export type SdkPart<M extends SdkModules> = SdkMessage<M>['parts'][number];
/** The SDK's type for a message's role. */
export type SdkRole<M extends SdkModules> = SdkMessage<M>['role'];
/** The SDK's `Task`. */
export type SdkTask<M extends SdkModules> = NonNullable<RequestContext<M>['task']>;
/** The SDK's `TaskStatus`. */
export type SdkTaskStatus<M extends SdkModules> = NonNullable<SdkTask<M>['status']>;
/** The SDK's `TaskState`. */
export type SdkTaskState<M extends SdkModules> = SdkTaskStatus<M>['state'];
/** The SDK's `Artifact`. */
export type SdkArtifact<M extends SdkModules> = NonNullable<SdkTask<M>['artifacts']>[number];

/** What an executor may publish: the bare object in 0.3, and `{ kind, data }` in 1.x. */
export type AgentEvent<M extends SdkModules> =
  SdkEventBus<M> extends { publish(event: infer Event): void } ? Event : never;
/** The SDK's `ExecutionEventBus`, on which an executor publishes. */
export type SdkEventBus<M extends SdkModules> = Parameters<AgentExecutor<M>['execute']>[1];
/** An executor's event of one kind. */
export type EventOf<M extends SdkModules, Kind> = Extract<AgentEvent<M>, { kind: Kind }>;
/** An event without the `{ kind, data }` wrapper of 1.x. */
export type Unwrapped<Event> = Event extends { data: infer Data } ? Data : Event;
/** The SDK's `TaskStatusUpdateEvent`. */
export type SdkStatusUpdate<M extends SdkModules> = Unwrapped<EventOf<M, 'status-update' | 'statusUpdate'>>;
/** The SDK's `TaskArtifactUpdateEvent`. */
export type SdkArtifactUpdate<M extends SdkModules> = Unwrapped<EventOf<M, 'artifact-update' | 'artifactUpdate'>>;

/** One of the SDK's objects that can also be published as it is, under either major. */
export type Publishable<M extends SdkModules, Kind> = Unwrapped<EventOf<M, Kind>> & EventOf<M, Kind>;

/** The free-form JSON that most of A2A's objects can carry. */
export type Metadata = Record<string, unknown>;
