import fc from 'fast-check';

export const SEEDED = { seed: 20270102, numRuns: 150 };

const record = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required), noNullPrototype: true });
const id = fc.stringMatching(/^[\w-]{1,8}$/);
const text = fc.string({ unit: 'grapheme', maxLength: 8 });
const word = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 6 });
const some = (item) => fc.array(item, { minLength: 1, maxLength: 3 });

/** Keys that the protocol uses, which must mean nothing inside users' data. */
const key = fc.oneof(
  word,
  fc.constantFrom('kind', 'data', 'value', 'role', 'parts', 'task_id', 'data_part_compat', '__proto__'),
);
const bigInteger = fc.bigInt({ min: 2n ** 53n, max: 2n ** 90n }).chain((n) => fc.constantFrom(n, -n));
const double = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((n) => n + 0);
const objectOf = (value, minLength = 0) =>
  fc.array(fc.tuple(key, value), { minLength, maxLength: 3 }).map(Object.fromEntries);
export const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.constant(null),
    fc.boolean(),
    double,
    bigInteger,
    text,
    fc.array(tie('json'), { maxLength: 3 }),
    objectOf(tie('json')),
  ),
}));
export const metadata = objectOf(json, 1);
const base64 = fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes).toString('base64'));
const timestamp = fc
  .date({ min: new Date(0), max: new Date('2200-01-01'), noInvalidDate: true })
  .map((date) => date.toISOString());
const STATES = [
  'submitted',
  'working',
  'completed',
  'failed',
  'canceled',
  'input-required',
  'rejected',
  'auth-required',
];
const count = fc.integer({ min: 1, max: 100 });

function objects({ part, role, state, kind, statusExtras, needsContext }) {
  const message = record(
    { ...kind('message'), messageId: id, role, parts: some(part) },
    { contextId: id, taskId: id, metadata, extensions: some(word), referenceTaskIds: some(id) },
  );
  const artifact = record(
    { artifactId: id, parts: some(part) },
    { name: text, description: text, metadata, extensions: some(word) },
  );
  const status = record({ state }, { message, timestamp });
  const context = { contextId: id };
  return {
    message,
    artifact,
    task: record(
      { ...kind('task'), id, status, ...(needsContext && context) },
      { ...(!needsContext && context), artifacts: some(artifact), history: some(message), metadata },
    ),
    statusUpdate: record({ ...kind('status-update'), taskId: id, ...context, status, ...statusExtras }, { metadata }),
    artifactUpdate: record(
      { ...kind('artifact-update'), taskId: id, ...context, artifact },
      { append: fc.boolean(), lastChunk: fc.boolean(), metadata },
    ),
  };
}

const partExtras = { filename: word, mediaType: word, metadata };
const part10 = fc.oneof(
  ...[{ text }, { raw: base64 }, { url: word }, { data: json }].map((content) => record(content, partExtras)),
  fc.constant({ data: { value: 1 }, metadata: { data_part_compat: true } }),
);
const state10 = fc.constantFrom(...STATES.map((name) => `TASK_STATE_${name.toUpperCase().replace('-', '_')}`));
const { statusUpdate, artifactUpdate, ...objects10 } = objects({
  part: part10,
  role: fc.constantFrom('ROLE_USER', 'ROLE_AGENT'),
  state: fc.oneof(state10, fc.constant('TASK_STATE_UNSPECIFIED')),
  kind: () => ({}),
});
const target10 = { id, token: word, authentication: record({ scheme: word }, { credentials: word }) };
const pushConfig10 = record({ taskId: id, url: word }, target10);

/** 1.0 JSON of every shape but the card. */
export const shapes10 = {
  ...objects10,
  part: part10,
  event: fc.oneof(
    record({ task: objects10.task }),
    record({ message: objects10.message }),
    record({ statusUpdate }),
    record({ artifactUpdate }),
  ),
  sendMessageResponse: fc.oneof(record({ task: objects10.task }), record({ message: objects10.message })),
  sendMessageRequest: record(
    { message: objects10.message },
    {
      metadata,
      configuration: record(
        { acceptedOutputModes: some(word) },
        {
          historyLength: count,
          returnImmediately: fc.constant(true),
          taskPushNotificationConfig: record({ url: word }, target10),
        },
      ),
    },
  ),
  getTaskRequest: record({ id }, { historyLength: count }),
  cancelTaskRequest: record({ id }),
  subscribeRequest: record({ id }),
  listTasksRequest: record(
    {},
    {
      contextId: id,
      status: state10,
      pageSize: count,
      pageToken: id,
      statusTimestampAfter: timestamp,
      includeArtifacts: fc.boolean(),
    },
  ),
  listTasksResponse: record({ tasks: some(objects10.task), nextPageToken: text, pageSize: count, totalSize: count }),
  pushConfig: pushConfig10,
  createPushConfigRequest: pushConfig10,
  getPushConfigRequest: record({ taskId: id, id }),
  deletePushConfigRequest: record({ taskId: id, id }),
  listPushConfigsRequest: record({ taskId: id }),
  listPushConfigsResponse: record({ configs: some(pushConfig10) }),
};

const kind = (name) => ({ kind: fc.constant(name) });
const file = fc.oneof(
  ...[{ bytes: base64 }, { uri: word }].map((content) => record(content, { name: word, mimeType: word })),
);
const objects03 = objects({
  part: fc.oneof(
    ...[
      { ...kind('text'), text },
      { ...kind('file'), file },
      { ...kind('data'), data: objectOf(json) },
    ].map((content) => record(content, { metadata })),
  ),
  role: fc.constantFrom('user', 'agent'),
  state: fc.constantFrom(...STATES, 'unknown'),
  kind,
  statusExtras: { final: fc.boolean() },
  needsContext: true,
});
const target03 = record(
  { url: word },
  { id, token: word, authentication: record({ schemes: fc.array(word, { maxLength: 1 }) }, { credentials: word }) },
);

/** 0.3 JSON-RPC of the shapes that have room to differ. */
export const shapes03 = {
  task: objects03.task,
  event: fc.oneof(objects03.task, objects03.message, objects03.statusUpdate, objects03.artifactUpdate),
  sendMessageRequest: record(
    {
      message: objects03.message,
      configuration: record(
        { acceptedOutputModes: fc.array(word, { maxLength: 2 }), blocking: fc.boolean() },
        { historyLength: count, pushNotificationConfig: target03 },
      ),
    },
    { metadata },
  ),
  pushConfig: record({ taskId: id, pushNotificationConfig: target03 }),
  getPushConfigRequest: record({ id, pushNotificationConfigId: id }),
};
