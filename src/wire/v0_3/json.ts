import type { Fields } from '../../model/json.js';
import type { Codec, Shapes, Translation } from '../codec.js';
import { responseReaders } from '../read/readers.js';
import { withKept } from './carry.js';
import { ROLE_NAMES, STATE_NAMES } from './names.js';
import { writeJsonPart } from './parts.js';
import { spellings } from './spellings.js';
import { pushTarget, type Style, sharedRequestWriters, withTenantLoss } from './writers.js';

export function writeJsonPushConfig(config: Shapes['pushConfig'], translation: Translation): Fields {
  return withKept(
    { taskId: config.taskId, pushNotificationConfig: pushTarget(config, translation) },
    config,
    translation,
  );
}

function pushConfigRequest(request: Shapes['getPushConfigRequest'], translation: Translation): Fields {
  return withKept({ id: request.taskId, pushNotificationConfigId: request.id }, request, translation);
}

export const jsonStyle: Style = {
  part: writeJsonPart,
  message({ messageId, role, contextId, taskId, metadata, extensions, referenceTaskIds }, parts) {
    return {
      kind: 'message',
      messageId,
      role: ROLE_NAMES[role],
      parts,
      contextId,
      taskId,
      metadata,
      extensions,
      referenceTaskIds,
    };
  },
  state: (state) => STATE_NAMES[state],
  inlinePushField: 'pushNotificationConfig',
};

/** 0.3 as JSON-RPC has it. */
export const jsonCodec: Codec = {
  name: '0.3',
  isOwnSpelling: (json) => 'kind' in json,
  readers: responseReaders(spellings('json')),
  writers: withTenantLoss({
    ...sharedRequestWriters(jsonStyle),
    getTaskRequest: (request, translation) =>
      withKept({ id: request.id, historyLength: request.historyLength }, request, translation),
    cancelTaskRequest: (request, translation) =>
      withKept({ id: request.id, metadata: request.metadata }, request, translation),
    subscribeRequest: (request, translation) => withKept({ id: request.id }, request, translation),
    createPushConfigRequest: writeJsonPushConfig,
    getPushConfigRequest: pushConfigRequest,
    listPushConfigsRequest: (request, translation) => withKept({ id: request.taskId }, request, translation),
    deletePushConfigRequest: pushConfigRequest,
    cardRequest: () => undefined,
  }),
};
