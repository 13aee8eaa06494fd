import { ROLES, TASK_STATES } from '../../model/task.js';
import { type GrpcService, inOrder } from '../protobuf.js';
import { SHARED_MESSAGES } from '../task-messages.js';
import { CARD_MESSAGES } from './card-messages.js';
import { PROTO_CANCELED } from './names.js';

// Beyond the published proto, this has what some SDKs added: a part's metadata, a file's name,
// a card's icon and ListTasks. Peers that lack them skip them.

export const grpcService: GrpcService = {
  name: 'a2a.v1.A2AService',
  methods: {
    sendMessage: ['SendMessage', 'SendMessageRequest', 'SendMessageResponse'],
    sendStreamingMessage: ['SendStreamingMessage', 'SendMessageRequest', 'StreamResponse'],
    getTask: ['GetTask', 'GetTaskRequest', 'Task'],
    listTasks: ['ListTasks', 'ListTasksRequest', 'ListTasksResponse'],
    cancelTask: ['CancelTask', 'Named', 'Task'],
    subscribeToTask: ['TaskSubscription', 'Named', 'StreamResponse'],
    createTaskPushNotificationConfig: [
      'CreateTaskPushNotificationConfig',
      'CreatePushConfigRequest',
      'TaskPushNotificationConfig',
    ],
    getTaskPushNotificationConfig: ['GetTaskPushNotificationConfig', 'Named', 'TaskPushNotificationConfig'],
    listTaskPushNotificationConfigs: ['ListTaskPushNotificationConfig', 'ListPushConfigsRequest', 'PushConfigList'],
    deleteTaskPushNotificationConfig: ['DeleteTaskPushNotificationConfig', 'Named', 'Empty'],
    getExtendedAgentCard: ['GetAgentCard', 'Empty', 'AgentCard'],
  },
  enums: {
    Role: ROLES,
    TaskState: TASK_STATES.map((state) => (state === 'TASK_STATE_CANCELED' ? PROTO_CANCELED : state)),
  },
  messages: {
    ...SHARED_MESSAGES,
    ...CARD_MESSAGES,
    Part: inOrder({ text: 'string?', file: 'FilePart', data: 'DataPart', metadata: 'Struct' }),
    FilePart: inOrder({ fileWithUri: 'string?', fileWithBytes: 'bytes?', mimeType: 'string', name: 'string' }),
    DataPart: inOrder({ data: 'Struct' }),
    Message: inOrder({
      messageId: 'string',
      contextId: 'string',
      taskId: 'string',
      role: 'Role',
      content: 'Part[]',
      metadata: 'Struct',
      extensions: 'string[]',
      referenceTaskIds: 'string[]',
    }),
    Artifact: {
      artifactId: [1, 'string'],
      name: [3, 'string'],
      description: [4, 'string'],
      parts: [5, 'Part[]'],
      metadata: [6, 'Struct'],
      extensions: [7, 'string[]'],
    },
    TaskStatusUpdateEvent: inOrder({
      taskId: 'string',
      contextId: 'string',
      status: 'TaskStatus',
      final: 'bool',
      metadata: 'Struct',
    }),
    TaskPushNotificationConfig: inOrder({ name: 'string', pushNotificationConfig: 'PushNotificationConfig' }),
    PushNotificationConfig: inOrder({
      id: 'string',
      url: 'string',
      token: 'string',
      authentication: 'AuthenticationInfo',
    }),
    AuthenticationInfo: inOrder({ schemes: 'string[]', credentials: 'string' }),

    Named: inOrder({ name: 'string' }),
    SendMessageRequest: inOrder({ message: 'Message', configuration: 'Configuration', metadata: 'Struct' }),
    Configuration: inOrder({
      acceptedOutputModes: 'string[]',
      pushNotification: 'PushNotificationConfig',
      historyLength: 'int32',
      blocking: 'bool',
    }),
    GetTaskRequest: inOrder({ name: 'string', historyLength: 'int32' }),
    ListTasksRequest: inOrder({
      contextId: 'string',
      status: 'TaskState',
      pageSize: 'int32',
      pageToken: 'string',
      historyLength: 'int32',
      statusTimestampAfter: 'Timestamp',
      includeArtifacts: 'bool',
    }),
    ListTasksResponse: inOrder({ tasks: 'Task[]', nextPageToken: 'string', totalSize: 'int32' }),
    CreatePushConfigRequest: inOrder({ parent: 'string', configId: 'string', config: 'TaskPushNotificationConfig' }),
    ListPushConfigsRequest: inOrder({ parent: 'string', pageSize: 'int32', pageToken: 'string' }),
  },
};
