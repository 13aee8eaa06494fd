import { LAST_EVENT, type MarkedLast } from '../../model/events.js';
import type { Fields } from '../../model/json.js';
import { endsStream, type StreamResponse, type TaskStatusUpdateEvent } from '../../model/task.js';
import { PYTHON_MISSING_ID } from '../../peers/python-sdk.js';
import type { Translation } from '../codec.js';
import type { Dialect } from '../read/dialect.js';
import { at, setOnce, shouldKeep } from '../read/object.js';
import { isRfc3339, nonEmpty, texts, trueOrFalse } from '../read/scalars.js';
import { carry, keep, keepNested, takeCarried } from './carry.js';
import { byName, PROTO_CANCELED, parseName, ROLE_NAMES, STATE_NAMES } from './names.js';
import { partSpelling, type SourceDialect } from './parts.js';

const EVENT_FIELDS = new Map<unknown, keyof StreamResponse>([
  ['task', 'task'],
  ['message', 'message'],
  ['status-update', 'statusUpdate'],
  ['artifact-update', 'artifactUpdate'],
]);

/** How 0.3 spells the model, in both of its shapes. */
export function spellings(dialect: SourceDialect): Dialect {
  const hasKind = { consumes: ['kind'] };
  return {
    keepUnknown: keep,
    roles: byName(ROLE_NAMES),
    states: { ...byName(STATE_NAMES), [PROTO_CANCELED]: 'TASK_STATE_CANCELED' },
    part: partSpelling(dialect),
    message: {
      ...hasKind,
      aliases: { content: 'parts' },
      finish(message, _source, translation) {
        const carried = dialect === 'proto' ? takeCarried(message)?.referenceTaskIds : undefined;
        if (carried !== undefined) message.referenceTaskIds ??= at('referenceTaskIds', texts, carried, translation);
      },
    },
    status: {
      aliases: { update: 'message' },
      finish(status, { timestamp }, translation) {
        // A caller of this version gets the agent's own, with its offset, if every SDK can read that.
        if (dialect === 'json' && translation.keepUnknown && isRfc3339(timestamp)) status.timestamp = timestamp;
      },
    },
    task: hasKind,
    statusUpdate: {
      consumes: ['kind', 'final'],
      finish: (update, source, translation) => readFinal(update, source, dialect, translation),
    },
    artifactUpdate: hasKind,
    bareEventField,
    event: { aliases: { msg: 'message' } },
    authentication: {
      consumes: ['schemes'],
      finish(authentication, source, translation) {
        const schemes = at('schemes', texts, source.schemes ?? [], translation);
        setOnce(authentication, 'scheme', schemes[0], 'schemes');
        if (schemes.length > 1 && shouldKeep('push-auth-schemes', translation))
          keep(authentication, 'schemes', schemes);
      },
    },
    pushConfig: (readPushConfig) => ({
      aliases: { configId: 'id' },
      consumes: ['pushNotificationConfig', 'config', 'name', 'parent'],
      finish(config, source, translation) {
        for (const key of ['pushNotificationConfig', 'config']) {
          if (source[key] == null) continue;
          const inner = at(key, readPushConfig, source[key], translation);
          keepNested(config, 'pushNotificationConfig', inner);
          for (const [name, value] of Object.entries(inner)) setOnce(config as Fields, name, value, key);
        }
        readResourceNames(config, source, translation);
      },
    }),
  };
}

/** Goes by `kind`, and for the agents that leave it out, by the fields. */
function bareEventField(json: Fields): keyof StreamResponse | undefined {
  if (json.kind !== undefined) return EVENT_FIELDS.get(json.kind);
  if (json.artifact !== undefined) return 'artifactUpdate';
  if (json.status !== undefined) return json.id === undefined ? 'statusUpdate' : 'task';
  return json.parts === undefined ? undefined : 'message';
}

/** The state implies `final`, so only a value that departs from it needs keeping. */
function readFinal(
  update: Partial<TaskStatusUpdateEvent> & MarkedLast,
  source: Fields,
  dialect: SourceDialect,
  translation: Translation,
): void {
  const given = source.final == null ? undefined : at('final', trueOrFalse, source.final, translation);
  const implied = update.status !== undefined && endsStream(update.status.state);
  if (translation.streaming) {
    if (given || (implied && dialect !== 'other')) update[LAST_EVENT] = true;
    return;
  }
  const final = given ?? (dialect === 'proto' ? false : implied);
  if (final !== implied) update.metadata = carry(update.metadata, { final });
}

export function readName(key: string, source: Fields, translation: Translation) {
  return parseName(at(key, nonEmpty, source[key], translation) ?? '');
}

export function readResourceNames(
  request: { taskId?: string; id?: string },
  source: Fields,
  translation: Translation,
): void {
  for (const key of ['parent', 'name']) {
    if (source[key] == null) continue;
    const { taskId, id } = readName(key, source, translation);
    setOnce(request, 'taskId', taskId, key);
    if (id !== undefined && id !== PYTHON_MISSING_ID) request.id ??= id;
  }
}
