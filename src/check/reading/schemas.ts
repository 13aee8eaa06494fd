import { mapValues } from '../../model/fields.js';
import { servingOf } from '../../wire/serving.js';
import type { ProtocolVersion } from '../../wire/version.js';

/** Objects by name, each with its fields' types, which are written as in wire/protobuf.ts. */
export interface Schema {
  objects: Record<string, Record<string, string>>;
  /** Each enum's names, in the order of their protobuf numbers. */
  enums: Record<string, readonly string[]>;
}

export function protoSchemaOf(version: ProtocolVersion): Schema {
  const service = servingOf(version).grpcService;
  const objects = mapValues(service.messages, (fields) => mapValues(fields, ([, type]) => type.replace('?', '')));
  return { objects, enums: service.enums };
}

const SHARED = { kind: 'string', metadata: 'Struct' };
const UPDATE = { ...SHARED, taskId: 'string', contextId: 'string' };

/** The JSON of 0.3. https://github.com/a2aproject/A2A/blob/v0.3.0/specification/json/a2a.json */
export const KINDS_SCHEMA: Schema = {
  objects: {
    Task: {
      ...SHARED,
      id: 'string',
      contextId: 'string',
      status: 'TaskStatus',
      artifacts: 'Artifact[]',
      history: 'Message[]',
    },
    TaskStatus: { state: 'TaskState', message: 'Message', timestamp: 'Timestamp' },
    Message: {
      ...UPDATE,
      messageId: 'string',
      role: 'Role',
      parts: 'Part[]',
      extensions: 'string[]',
      referenceTaskIds: 'string[]',
    },
    Artifact: {
      artifactId: 'string',
      name: 'string',
      description: 'string',
      parts: 'Part[]',
      metadata: 'Struct',
      extensions: 'string[]',
    },
    Part: { ...SHARED, text: 'string', file: 'File', data: 'Struct' },
    File: { bytes: 'string', uri: 'string', name: 'string', mimeType: 'string' },
    TaskStatusUpdateEvent: { ...UPDATE, status: 'TaskStatus', final: 'bool' },
    TaskArtifactUpdateEvent: { ...UPDATE, artifact: 'Artifact', append: 'bool', lastChunk: 'bool' },
  },
  enums: {
    Role: ['', 'user', 'agent'],
    TaskState: [
      'unknown',
      'submitted',
      'working',
      'completed',
      'failed',
      'canceled',
      'input-required',
      'rejected',
      'auth-required',
    ],
  },
};

/** Each kind of event in that JSON, with its name in the model and the field by which it can be told without `kind`. */
export const EVENT_KINDS = [
  { kind: 'task', field: 'task', object: 'Task', mark: 'id' },
  { kind: 'message', field: 'message', object: 'Message', mark: 'parts' },
  { kind: 'status-update', field: 'statusUpdate', object: 'TaskStatusUpdateEvent', mark: 'status' },
  { kind: 'artifact-update', field: 'artifactUpdate', object: 'TaskArtifactUpdateEvent', mark: 'artifact' },
] as const;
