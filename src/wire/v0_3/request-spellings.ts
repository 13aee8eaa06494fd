import type { SendMessageConfiguration } from '../../model/requests.js';
import type { RequestDialect } from '../read/dialect.js';
import { at, FieldError, type Spelling, setOnce } from '../read/object.js';
import { nonEmpty, trueOrFalse } from '../read/scalars.js';
import { parseName } from './names.js';
import type { SourceDialect } from './parts.js';
import { readName, readResourceNames, spellings } from './spellings.js';

/** How 0.3 spells requests, in both of its shapes. */
export function requestSpellings(dialect: SourceDialect): RequestDialect {
  return {
    ...spellings(dialect),
    configuration: configurationSpelling(dialect),
    sendMessageRequest: {
      aliases: { request: 'message' },
      finish(request) {
        if (request.configuration && Reflect.ownKeys(request.configuration).length === 0) delete request.configuration;
      },
    },
    taskRequest: {
      aliases: { taskId: 'id' },
      consumes: ['name'],
      finish(request, source, translation) {
        if (request.id?.startsWith('tasks/')) request.id = parseName(request.id).taskId;
        if (source.name != null) setOnce(request, 'id', readName('name', source, translation).taskId, 'name');
        if (dialect === 'proto' && request.historyLength === 0) delete request.historyLength;
      },
    },
    pushConfigRequest: {
      consumes: ['name', 'pushNotificationConfigId'],
      finish(request, source, translation) {
        // With no `taskId` beside it, `id` is the task's.
        if (request.taskId === undefined && source.name == null && request.id !== undefined) {
          const { taskId, id } = parseName(request.id);
          request.taskId = taskId;
          if (id === undefined) delete request.id;
          else request.id = id;
        }
        const key = 'pushNotificationConfigId';
        setOnce(request, 'id', at(key, nonEmpty, source[key] ?? '', translation), key);
        readResourceNames(request, source, translation);
      },
    },
    listPushConfigsRequest: {
      aliases: { id: 'taskId' },
      consumes: ['parent'],
      finish(request, source, translation) {
        request.taskId &&= parseName(request.taskId).taskId;
        readResourceNames(request, source, translation);
      },
    },
  };
}

function configurationSpelling(dialect: SourceDialect): Spelling<SendMessageConfiguration> {
  return {
    aliases: { pushNotificationConfig: 'taskPushNotificationConfig', pushNotification: 'taskPushNotificationConfig' },
    consumes: ['blocking'],
    finish(configuration, source, translation) {
      // The proto cannot tell false from absent.
      const absentMeans = dialect === 'proto' && configuration.returnImmediately === undefined ? false : undefined;
      const blocking =
        source.blocking == null ? absentMeans : at('blocking', trueOrFalse, source.blocking, translation);
      if (blocking !== undefined && blocking === configuration.returnImmediately)
        throw new FieldError('contradicts returnImmediately', 'blocking');
      if (blocking === false) configuration.returnImmediately = true;
      if (dialect === 'proto' && configuration.historyLength === 0) delete configuration.historyLength;
      if (dialect !== 'other' && configuration.acceptedOutputModes?.length === 0)
        delete configuration.acceptedOutputModes;
    },
  };
}
