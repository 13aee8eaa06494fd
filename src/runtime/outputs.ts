import { A2aError } from '../model/errors.js';
import type { TaskIds } from '../model/events.js';
import { currentTimestamp } from '../model/events.js';
import { bytesToBase64, isBytes } from '../model/file-bytes.js';
import { RawText } from '../model/json/raw-text.js';
import { LONG_STRING } from '../model/json/reader.js';
import { stringifyJson } from '../model/json/stringify.js';
import { type Fields, isObject } from '../model/json.js';
import type { StreamResponse } from '../model/task.js';
import { isBase64 } from '../wire/base64.js';
import { read } from '../wire/read/object.js';
import { MODEL_VERSION } from '../wire/versions.js';

/** The agent yielded what A2A cannot carry. The message names the field and quotes nothing. */
export class InvalidOutput extends Error {}

const readEvent = MODEL_VERSION.jsonRpc.codec.readers.event;

/** What an agent yielded, checked and with its ids filled in. It is a copy, so the agent may reuse its objects. */
export function toEvent(output: unknown, ids: TaskIds, lastArtifactId: string | undefined): StreamResponse {
  const { statusUpdate, artifactUpdate, message } = isObject(output)
    ? (serializePayloads(output, '') as Fields)
    : ({} as Fields);
  let event: Fields;
  if (isObject(artifactUpdate) && isObject(artifactUpdate.artifact)) {
    artifactUpdate.artifact.artifactId ||= (artifactUpdate.append && lastArtifactId) || crypto.randomUUID();
    event = { artifactUpdate: Object.assign({}, artifactUpdate, ids) };
  } else if (isObject(statusUpdate) && isObject(statusUpdate.status)) {
    Object.assign(statusUpdate.status, {
      timestamp: currentTimestamp(),
      message: withIds(statusUpdate.status.message, ids),
    });
    event = { statusUpdate: Object.assign({}, statusUpdate, ids) };
  } else if (isObject(message)) {
    event = { message: withIds(message, ids) };
  } else {
    throw new InvalidOutput(
      'it must be a string, { statusUpdate: { status } }, { artifactUpdate: { artifact } } or { message }',
    );
  }

  try {
    const checked = read(readEvent, event, {});
    if (checked.statusUpdate?.status.state === 'TASK_STATE_UNSPECIFIED')
      throw new InvalidOutput('statusUpdate.status.state is required');
    if (checked.artifactUpdate?.artifact.parts.length === 0 && !checked.artifactUpdate.append)
      throw new InvalidOutput('artifactUpdate.artifact.parts must hold at least one part');
    return checked;
  } catch (error) {
    throw error instanceof A2aError ? new InvalidOutput(error.message) : error;
  }
}

/** A copy in which each payload is serialised once, for the store and for every caller. */
function serializePayloads(value: unknown, key: string): unknown {
  if (typeof value === 'string') {
    if (value.length < LONG_STRING || (key !== 'text' && key !== 'raw')) return value;
    if (key === 'raw') return isBase64(value) ? new RawText(`"${value}"`, { isBase64: true }) : value;
    return new RawText(JSON.stringify(value));
  }
  if (typeof value !== 'object' || value === null) return value;
  if (key === 'raw' && isBytes(value)) return serializePayloads(bytesToBase64(value), key);
  if (key === 'data' || key === 'metadata') return new RawText(stringifyJson(value));
  if (Array.isArray(value)) return value.map((item) => serializePayloads(item, ''));
  if ('toJSON' in value && typeof value.toJSON === 'function') return serializePayloads(value.toJSON(), key);
  const copy: Fields = { ...value };
  for (const name in copy) copy[name] = serializePayloads(copy[name], name);
  return copy;
}

function withIds(message: unknown, ids: TaskIds): unknown {
  return isObject(message) ? { messageId: crypto.randomUUID(), role: 'ROLE_AGENT', ...message, ...ids } : message;
}

/** Nothing if `run` gave one output, or a promise of one. */
export function iteratorOf(result: unknown): AsyncIterator<unknown> | Iterator<unknown> | undefined {
  if (typeof result !== 'object' || result === null) return undefined;
  const iterable = result as Partial<AsyncIterable<unknown> & Iterable<unknown>>;
  return iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]?.();
}
