import type { Fields } from '../../model/json.js';
import type { AuthenticationInfo, SendMessageConfiguration, SubscribeToTaskRequest } from '../../model/requests.js';
import type {
  Message,
  Part,
  Role,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskState,
  TaskStatus,
  TaskStatusUpdateEvent,
} from '../../model/task.js';
import type { Reader, Shapes } from '../codec.js';
import type { KeepUnknown, Spelling } from './object.js';

/**
 * What a dialect accepts beyond the model's own spelling. There is one reader of each object,
 * so every version takes every other's spellings and all give the same errors.
 */
export interface Dialect {
  keepUnknown: KeepUnknown;
  roles?: Record<string, Role>;
  states?: Record<string, TaskState>;
  part?: Spelling<Part>;
  message?: Spelling<Message>;
  status?: Spelling<TaskStatus>;
  task?: Spelling<Task>;
  statusUpdate?: Spelling<TaskStatusUpdateEvent>;
  artifactUpdate?: Spelling<TaskArtifactUpdateEvent>;
  /** For an event that comes without its wrapper, the field that it belongs in. */
  bareEventField?(json: Fields): keyof StreamResponse | undefined;
  event?: Spelling<StreamResponse>;
  authentication?: Spelling<AuthenticationInfo>;
  pushConfig?(readPushConfig: Reader<Shapes['pushConfig']>): Spelling<Shapes['pushConfig']>;
}

/** A dialect with its spellings of requests too. */
export interface RequestDialect extends Dialect {
  configuration?: Spelling<SendMessageConfiguration>;
  sendMessageRequest?: Spelling<Shapes['sendMessageRequest']>;
  taskRequest?: Spelling<SubscribeToTaskRequest & { historyLength?: number }>;
  pushConfigRequest?: Spelling<Shapes['getPushConfigRequest']>;
  listPushConfigsRequest?: Spelling<Shapes['listPushConfigsRequest']>;
}
