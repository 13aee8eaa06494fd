export type {
  Call,
  CallContext,
  CallOptions,
  ExtensionMethodCall,
  ExtensionMethodRequest,
  Interceptor,
  Next,
  OperationCall,
  Reply,
  ResultOf,
  StreamContext,
} from './call.js';
export type { Caller } from './caller.js';
export type {
  AgentCapabilities,
  AgentCard,
  AgentCardSignature,
  AgentExtension,
  AgentInterface,
  AgentProvider,
  AgentSkill,
  OAuthFlow,
  OAuthFlows,
  SecurityRequirement,
  SecurityScheme,
} from './card.js';
export { A2aError, type A2aErrorOptions, type ErrorCode } from './errors.js';
export { EventStream, type Flow, type Listener, type Producer } from './event-stream.js';
export type { HeaderMap } from './headers.js';
export type { JsonObject, JsonValue, Loose } from './json.js';
export type { Limits } from './limits.js';
export type { Loss } from './loss.js';
export type { Binding, Operation, Operations, RequestOf, ResponseOf, StreamOperation } from './operations.js';
export type { Repair } from './repair.js';
export type * from './requests.js';
export type {
  Artifact,
  Message,
  Part,
  Role,
  SendMessageResponse,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskState,
  TaskStatus,
  TaskStatusUpdateEvent,
} from './task.js';
export { isSettled, isTerminal, textOf } from './task.js';
