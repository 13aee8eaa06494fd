import { unfold } from '../../model/json/parse.js';
import { copyJson, isObject } from '../../model/json.js';
import type { AuthenticationInfo, SendMessageConfiguration } from '../../model/requests.js';
import { readCard } from '../card/read.js';
import type { Reader, Readers, Shapes } from '../codec.js';
import type { Dialect } from './dialect.js';
import { FieldError, type FieldReaders, list, object, required, type Spelling } from './object.js';
import { count, nonEmpty, text, texts, timestamp, trueOrFalse, userObject } from './scalars.js';
import { taskReaders } from './task.js';

/** A reader of every shape, for one dialect. */
export function createReaders(dialect: Dialect): Readers {
  const { state, part, message, artifact, task, event } = taskReaders(dialect);
  const shape = <T>(fields: FieldReaders<T>, ...spellings: (Spelling<T> | undefined)[]) =>
    object(fields, dialect.keepUnknown, ...spellings.filter((spelling) => spelling !== undefined));
  const tenant = nonEmpty;
  const page = { tenant, pageSize: count, pageToken: nonEmpty };

  const authentication = shape<AuthenticationInfo>({ scheme: text, credentials: text }, dialect.authentication, {
    finish(draft) {
      draft.scheme ??= '';
    },
  });
  const pushConfig: Reader<Shapes['pushConfig']> = shape<Shapes['pushConfig']>(
    { tenant, taskId: nonEmpty, id: nonEmpty, url: nonEmpty, token: nonEmpty, authentication },
    dialect.pushConfig?.((json, translation) => pushConfig(json, translation)),
    required('url'),
  );
  const configuration = shape<SendMessageConfiguration>(
    {
      acceptedOutputModes: texts,
      taskPushNotificationConfig: pushConfig,
      historyLength: count,
      returnImmediately: trueOrFalse,
    },
    dialect.configuration,
  );
  const pushConfigRequest = shape<Shapes['getPushConfigRequest']>(
    { tenant, taskId: nonEmpty, id: nonEmpty },
    dialect.pushConfigRequest,
    required('taskId'),
  );
  const pushConfigs = shape<Shapes['listPushConfigsResponse']>({ configs: list(pushConfig), nextPageToken: nonEmpty });
  const taskPage = shape<Partial<Shapes['listTasksResponse']>>({
    tasks: list(task),
    nextPageToken: text,
    pageSize: count,
    totalSize: count,
  });

  return {
    part,
    message,
    artifact,
    task: (json, translation) =>
      task(isObject(json) && json.id === undefined ? unfold(json.task ?? json) : json, translation),
    event,
    card: (json, translation) => readCard(copyJson(json), { baseUrl: translation.baseUrl }).card,
    pushConfig,
    sendMessageRequest: shape<Shapes['sendMessageRequest']>(
      { tenant, message, configuration, metadata: userObject },
      dialect.sendMessageRequest,
      required('message'),
    ),
    sendMessageResponse(json, translation) {
      const response = event(json, translation);
      if (!response.task && !response.message) throw new FieldError('must be a task or a message');
      return response;
    },
    getTaskRequest: shape<Shapes['getTaskRequest']>(
      { tenant, id: nonEmpty, historyLength: count },
      dialect.taskRequest,
      required('id'),
    ),
    listTasksRequest: shape<Shapes['listTasksRequest']>({
      ...page,
      contextId: nonEmpty,
      status(json, translation) {
        const name = state(json, translation);
        return name === 'TASK_STATE_UNSPECIFIED' ? undefined : name;
      },
      historyLength: count,
      statusTimestampAfter: timestamp,
      includeArtifacts: trueOrFalse,
    }),
    listTasksResponse: (json, translation) => ({
      tasks: [],
      nextPageToken: '',
      pageSize: 0,
      totalSize: 0,
      ...taskPage(json, translation),
    }),
    cancelTaskRequest: shape<Shapes['cancelTaskRequest']>(
      { tenant, id: nonEmpty, metadata: userObject },
      dialect.taskRequest,
      required('id'),
    ),
    subscribeRequest: shape<Shapes['subscribeRequest']>({ tenant, id: nonEmpty }, dialect.taskRequest, required('id')),
    createPushConfigRequest: withRequiredId(pushConfig, 'taskId'),
    getPushConfigRequest: pushConfigRequest,
    listPushConfigsRequest: shape<Shapes['listPushConfigsRequest']>(
      { ...page, taskId: nonEmpty },
      dialect.listPushConfigsRequest,
      required('taskId'),
    ),
    listPushConfigsResponse(json, translation) {
      const response = pushConfigs(Array.isArray(json) ? { configs: json } : (json ?? {}), translation);
      return { ...response, configs: response.configs ?? [] };
    },
    deletePushConfigRequest: withRequiredId(pushConfigRequest, 'id'),
    cardRequest: shape<Shapes['cardRequest']>({ tenant }),
    empty: () => undefined,
  };
}

function withRequiredId<T, K extends keyof T & string>(reader: Reader<T>, name: K): Reader<T & Record<K, string>> {
  return (json, translation) => {
    const value = reader(json, translation);
    if (value[name] === undefined) throw new FieldError('is required', name);
    return value as T & Record<K, string>;
  };
}
