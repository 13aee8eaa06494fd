import type { Fields } from '../../model/json.js';
import type { Codec, Shapes, Translation } from '../codec.js';
import { createReaders } from '../read/readers.js';
import { writeCard03 } from './card.js';
import { withKept } from './carry.js';
import { ROLE_NAMES, STATE_NAMES } from './names.js';
import { writeJsonPart } from './parts.js';
import { spellings } from './spellings.js';
import { pushTarget, reportingTenants, sharedWriters } from './writers.js';

function pushConfig(config: Shapes['pushConfig'], translation: Translation): Fields {
  return withKept(
    { taskId: config.taskId, pushNotificationConfig: pushTarget(config, translation) },
    config,
    translation,
  );
}

function pushConfigRequest(request: Shapes['getPushConfigRequest'], translation: Translation): Fields {
  return withKept({ id: request.taskId, pushNotificationConfigId: request.id }, request, translation);
}

/** 0.3 as JSON-RPC has it. */
export const jsonCodec: Codec = {
  name: '0.3',
  isOwnSpelling: (json) => 'kind' in json,
  readers: createReaders(spellings('json')),
  writers: reportingTenants({
    ...sharedWriters({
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
      timestamp: (time) => time,
      hasKinds: true,
      inlinePushField: 'pushNotificationConfig',
    }),
    card: (card) => writeCard03(card, 'pure'),
    pushConfig,
    getTaskRequest: (request, translation) =>
      withKept({ id: request.id, historyLength: request.historyLength }, request, translation),
    cancelTaskRequest: (request, translation) =>
      withKept({ id: request.id, metadata: request.metadata }, request, translation),
    subscribeRequest: (request, translation) => withKept({ id: request.id }, request, translation),
    createPushConfigRequest: pushConfig,
    getPushConfigRequest: pushConfigRequest,
    listPushConfigsRequest: (request, translation) => withKept({ id: request.taskId }, request, translation),
    listPushConfigsResponse: ({ configs }, translation) => configs.map((config) => pushConfig(config, translation)),
    deletePushConfigRequest: pushConfigRequest,
    cardRequest: () => undefined,
    empty: () => null,
  }),
};
