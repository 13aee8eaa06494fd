import { inOrder, type ProtoMessages } from './protobuf.js';

/** The messages that have the same numbers in every version. */
export const SHARED_MESSAGES: ProtoMessages = {
  Empty: {},
  Task: inOrder({
    id: 'string',
    contextId: 'string',
    status: 'TaskStatus',
    artifacts: 'Artifact[]',
    history: 'Message[]',
    metadata: 'Struct',
  }),
  TaskStatus: inOrder({ state: 'TaskState', message: 'Message', timestamp: 'Timestamp' }),
  TaskArtifactUpdateEvent: inOrder({
    taskId: 'string',
    contextId: 'string',
    artifact: 'Artifact',
    append: 'bool',
    lastChunk: 'bool',
    metadata: 'Struct',
  }),
  SendMessageResponse: inOrder({ task: 'Task', message: 'Message' }),
  StreamResponse: inOrder({
    task: 'Task',
    message: 'Message',
    statusUpdate: 'TaskStatusUpdateEvent',
    artifactUpdate: 'TaskArtifactUpdateEvent',
  }),
  PushConfigList: inOrder({ configs: 'TaskPushNotificationConfig[]', nextPageToken: 'string' }),
};
