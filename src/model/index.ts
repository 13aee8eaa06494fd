export type * from './card.js';
export { A2aError, type A2aErrorOptions, type ErrorCode } from './errors.js';
export { EventStream } from './event-stream.js';
export type { JsonObject, JsonValue } from './json.js';
export type { Limits } from './limits.js';
export type { Loss } from './loss.js';
export type * from './requests.js';
export type { A2aService, Binding, CallContext, Caller, Operation } from './service.js';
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
