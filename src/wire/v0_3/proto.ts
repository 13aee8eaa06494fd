import type { Fields, JsonObject } from '../../model/json.js';
import type { Codec, Shapes, Translation } from '../codec.js';
import { responseReaders } from '../read/readers.js';
import { carry, keptBy, withKept } from './carry.js';
import { PROTO_CANCELED, pushConfigName, taskName } from './names.js';
import { hasAmbiguousFile, writeProtoPart } from './parts.js';
import { spellings } from './spellings.js';
import { pushTarget, type Style, sharedRequestWriters, withTenantLoss } from './writers.js';

export function writeProtoPushConfig(config: Shapes['pushConfig'], translation: Translation): Fields {
  const json = {
    name: pushConfigName(config.taskId, config.id),
    pushNotificationConfig: pushTarget(config, translation),
  };
  return withKept(json, config, translation);
}

/** A writer of a request that is little more than a resource name, with no room for metadata. */
function resourceNameWriter<T extends object>(write: (request: T) => Fields) {
  return (request: T & { metadata?: JsonObject }, translation: Translation) => {
    if (request.metadata ?? keptBy(request)) translation.onLoss?.('request-metadata');
    return write(request);
  };
}

const pushConfigRequest = resourceNameWriter<Shapes['getPushConfigRequest']>(({ taskId, id }) => ({
  name: pushConfigName(taskId, id ?? taskId),
}));

export const protoStyle: Style = {
  part: writeProtoPart,
  message({ messageId, role, contextId, taskId, metadata, extensions, referenceTaskIds }, content) {
    const carrier = referenceTaskIds?.length ? carry(metadata, { referenceTaskIds }) : metadata;
    return { messageId, role, content, contextId, taskId, metadata: carrier, extensions };
  },
  state: (state) => (state === 'TASK_STATE_CANCELED' ? PROTO_CANCELED : state),
  inlinePushField: 'pushNotification',
};

/** 0.3 as ProtoJSON, which HTTP+JSON sends and gRPC encodes. */
export const protoCodec: Codec = {
  name: '0.3-proto',
  variesByPeer: true,
  hasAmbiguousFile,
  isOwnSpelling: (json) => !('kind' in json),
  readers: responseReaders(spellings('proto')),
  writers: withTenantLoss({
    ...sharedRequestWriters(protoStyle),
    getTaskRequest: resourceNameWriter(({ id, historyLength }) => ({
      name: taskName(id),
      historyLength: historyLength || undefined,
    })),
    cancelTaskRequest: resourceNameWriter(({ id }) => ({ name: taskName(id) })),
    subscribeRequest: resourceNameWriter(({ id }) => ({ name: taskName(id) })),
    createPushConfigRequest: (config, translation) => ({
      parent: taskName(config.taskId),
      configId: config.id,
      config: writeProtoPushConfig(config, translation),
    }),
    getPushConfigRequest: pushConfigRequest,
    listPushConfigsRequest: resourceNameWriter(({ taskId, pageSize, pageToken }) => ({
      parent: taskName(taskId),
      pageSize,
      pageToken,
    })),
    deletePushConfigRequest: pushConfigRequest,
    cardRequest: () => ({}),
  }),
};
