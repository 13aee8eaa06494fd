import type { SendMessageConfiguration } from '../../model/requests.js';
import { TASK_STATES } from '../../model/task.js';
import type { Reader, Readers, ResponseShape, Shapes } from '../codec.js';
import type { RequestDialect } from './dialect.js';
import { FieldError, required } from './object.js';
import { shapesOf } from './readers.js';
import { count, nonEmpty, oneOf, texts, timestamp, trueOrFalse, userObject } from './scalars.js';

/** A dialect's readers of answers, and with them a reader of every request. */
export function withRequestReaders(readers: Readers<ResponseShape>, dialect: RequestDialect): Readers {
  const { message, pushConfig } = readers;
  const shape = shapesOf(dialect);
  const state = oneOf(TASK_STATES, dialect.states ?? {});
  const tenant = nonEmpty;
  const page = { tenant, pageSize: count, pageToken: nonEmpty };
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

  return {
    ...readers,
    sendMessageRequest: shape<Shapes['sendMessageRequest']>(
      { tenant, message, configuration, metadata: userObject },
      dialect.sendMessageRequest,
      required('message'),
    ),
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
    deletePushConfigRequest: withRequiredId(pushConfigRequest, 'id'),
    cardRequest: shape<Shapes['cardRequest']>({ tenant }),
  };
}

function withRequiredId<T, K extends keyof T & string>(reader: Reader<T>, name: K): Reader<T & Record<K, string>> {
  return (json, translation) => {
    const value = reader(json, translation);
    if (value[name] === undefined) throw new FieldError('is required', name);
    return value as T & Record<K, string>;
  };
}
