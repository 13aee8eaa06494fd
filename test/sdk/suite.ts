// Type-checked and run, unchanged, in a real install beside each supported release of the SDK. It has no casts.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type TestContext, test } from 'node:test';
import type { Message, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import {
  type AgentExecutor,
  DefaultExecutionEventBus,
  DefaultRequestHandler,
  InMemoryPushNotificationStore,
  InMemoryTaskStore,
} from '@a2a-js/sdk/server';
import { UserBuilder } from '@a2a-js/sdk/server/express';
import * as a2a from 'a2a-interop/sdk';
import express, { type Express, type Request } from 'express';

const { makeTextPart, makeTaskStatus, makeTaskStatusUpdateEvent } = a2a;
const wire = <T>(in03: T, in1: T) => (a2a.IS_A2A_V1 ? in1 : in03);

/** `exactly<T>()(value, true)` compiles only if the value's type is `T`: not `any`, not `never`, and nothing wider. */
type Same<A, B> = 0 extends 1 & A ? false : [A, B] extends [B, A] ? true : false;
const exactly =
  <Expected>() =>
  <Actual>(value: Actual, _isSame: Same<Actual, Expected>) =>
    value;

test('the major is detected, and the constants are its own', () => {
  assert.equal(a2a.IS_A2A_V1, process.env.SDK_VERSION?.startsWith('1.'));
  const states = [
    a2a.TS_SUBMITTED,
    a2a.TS_WORKING,
    a2a.TS_COMPLETED,
    a2a.TS_FAILED,
    a2a.TS_CANCELED,
    a2a.TS_INPUT_REQUIRED,
    a2a.TS_AUTH_REQUIRED,
  ];
  assert.equal(
    states.join(),
    wire('submitted,working,completed,failed,canceled,input-required,auth-required', '1,2,3,4,5,6,8'),
  );
  assert.equal([a2a.ROLE_USER, a2a.ROLE_AGENT].join(), wire('user,agent', '1,2'));
  assert.deepEqual(
    [a2a.TP_JSONRPC, a2a.TP_HTTP_JSON, a2a.TP_GRPC, a2a.roleToStr(a2a.ROLE_USER), a2a.roleToStr(a2a.ROLE_AGENT)],
    ['JSONRPC', 'HTTP+JSON', 'GRPC', 'user', 'agent'],
  );
});

test('parts', () => {
  const bytes = Uint8Array.of(9, 0, 255, 1).subarray(1);
  const text: Part = makeTextPart('hi');
  const linked = a2a.makeFilePartWithUri({ uri: 'https://a.example/f', mimeType: 'a/b', name: 'f' });
  const inline = a2a.makeFilePartWithBytes({ data: bytes });
  const data = a2a.makeDataPart({ data: { kind: 'x', parts: [{ content: { $case: 'y' } }] }, metadata: { m: 1 } });
  const parts = [text, linked, inline, data];
  assert.deepEqual(parts.map(a2a.partKindLabel), ['text', 'file', 'file', 'data']);
  assert.deepEqual(
    [a2a.isTextPart, a2a.isFilePart, a2a.isDataPart].map((is) => parts.filter(is).length),
    [1, 2, 1],
  );
  assert.deepEqual(parts.map(a2a.partText), ['hi', '', '', '']);
  assert.deepEqual(
    [a2a.filePartUri, a2a.filePartMimeType, a2a.filePartName, a2a.filePartBytes].map((get) => get(linked)),
    ['https://a.example/f', 'a/b', 'f', undefined],
  );
  assert.deepEqual([[...(a2a.filePartBytes(inline) ?? [])], a2a.filePartName(inline)], [[0, 255, 1], undefined]);
  assert.deepEqual(
    [a2a.dataPartDict(data), a2a.partMetadata(data)],
    [{ kind: 'x', parts: [{ content: { $case: 'y' } }] }, { m: 1 }],
  );

  for (const blob of ['{"a":1}', '[1]', 'null']) {
    const part = a2a.makeDataPartFromBlob(Buffer.from(blob), { extraMetadata: { old: 1 } });
    a2a.setPartMetadata(part, { new: 2 });
    assert.deepEqual([Buffer.from(a2a.dataPartBlobBytes(part)).toString(), a2a.partMetadata(part)], [blob, { new: 2 }]);
  }
});

test('messages, tasks and metadata', () => {
  const message: Message = a2a.makeMessage({ messageId: 'm', role: a2a.ROLE_USER, parts: [makeTextPart('hi')] });
  const status = makeTaskStatus(a2a.TS_WORKING, { timestamp: new Date(0) });
  const task: Task = a2a.makeTask({
    id: 't',
    contextId: 'c',
    status,
    history: [message],
    artifacts: [a2a.makeArtifact({ artifactId: 'a', parts: message.parts })],
  });
  const part = wire<object>({ kind: 'text', text: 'hi' }, { text: 'hi' });
  assert.deepEqual(a2a.a2aToDict(task), {
    ...wire({ kind: 'task' }, {}),
    id: 't',
    contextId: 'c',
    status: { state: wire('working', 'TASK_STATE_WORKING'), timestamp: '1970-01-01T00:00:00.000Z' },
    artifacts: [{ artifactId: 'a', parts: [part] }],
    history: [{ ...wire({ kind: 'message', role: 'user' }, { role: 'ROLE_USER' }), messageId: 'm', parts: [part] }],
  });
  assert.deepEqual([a2a.normalizeMessage(message), a2a.normalizeMessage(task.status?.message)], [message, undefined]);

  const event = makeTaskStatusUpdateEvent({ taskId: 't', contextId: 'c', status, metadata: { a: 1 } });
  a2a.setEventMetadata(event, { b: 2 });
  a2a.setStructMetadata(task, { c: 3 });
  assert.deepEqual([a2a.metaToDict(event.metadata), a2a.metaToDict(message.metadata)], [{ a: 1, b: 2 }, {}]);
  assert.deepEqual(
    [a2a.metadataGet(task.metadata, 'c'), a2a.metadataGet(task.metadata, 'toString', 'none')],
    [3, 'none'],
  );
});

test("a task's state and a published event are read alike", () => {
  const ids = { taskId: 't', contextId: 'c' };
  const task: Task = a2a.makeTask({ id: 't', contextId: 'c', status: makeTaskStatus(a2a.TS_SUBMITTED) });
  const events = [
    task,
    a2a.makeMessage({ role: 'agent', parts: [makeTextPart('hi')], ...ids }),
    a2a.makeTaskArtifactUpdateEvent({ ...ids, artifact: a2a.makeArtifact({ parts: [makeTextPart('it')] }) }),
    makeTaskStatusUpdateEvent({ ...ids, status: makeTaskStatus(a2a.TS_WORKING) }),
  ];
  const seen: unknown[] = [];
  const bus = new DefaultExecutionEventBus();
  bus.on('event', (event) => {
    const { kind, value } = a2a.readPublishedEvent(event);
    if (kind === 'task') seen.push(a2a.taskState(exactly<Task>()(value, true)) === a2a.TS_SUBMITTED);
    else if (kind === 'message') seen.push(exactly<Message>()(value, true).parts.map(a2a.partText));
    else if (kind === 'statusUpdate') seen.push(a2a.taskState(exactly<TaskStatusUpdateEvent>()(value, true)));
    else seen.push(exactly<TaskArtifactUpdateEvent>()(value, true).artifact?.parts.map(a2a.partText));
  });
  for (const event of [...events, ...structuredClone(events)]) a2a.publishEvent(bus, event);
  const expected = [true, ['hi'], ['it'], a2a.TS_WORKING];
  assert.deepEqual([seen, a2a.taskState(undefined)], [[...expected, ...expected], undefined]);
});

test('cards', () => {
  const securitySchemes = { key: a2a.makeApiKeyScheme({ name: 'X-Key' }) };
  const card = a2a.buildAgentCard({
    name: 'A',
    description: 'B',
    url: 'https://a.example/rpc',
    securitySchemes,
    security: [{ key: [] }],
  });
  assert.deepEqual(a2a.a2aToDict(card).securitySchemes, {
    key: wire<object>(
      { type: 'apiKey', in: 'header', name: 'X-Key' },
      { apiKeySecurityScheme: { location: 'header', name: 'X-Key' } },
    ),
  });
  assert.deepEqual(a2a.parseAgentCard(a2a.a2aToDict(card)), card);
  const from03 = a2a.parseAgentCard({
    name: 'A',
    url: 'https://a.example/rpc',
    additionalInterfaces: [{ url: 'https://a.example/rest', transport: 'HTTP+JSON' }],
  });
  assert.deepEqual(
    [a2a.agentCardUrl(from03), a2a.agentCardUrl(from03, { protocolBinding: a2a.TP_HTTP_JSON })],
    ['https://a.example/rpc', 'https://a.example/rest'],
  );
});

const agentCard = a2a.buildAgentCard({
  name: 'A',
  description: 'B',
  url: 'http://localhost',
  capabilities: { extensions: [{ uri: 'urn:x' }] },
});
const agentExecutor: AgentExecutor = {
  async execute(context, bus) {
    const ids = { taskId: context.taskId, contextId: context.contextId };
    a2a.addActivatedExtension(context, 'urn:x');
    bus.publish(
      a2a.makeTask({
        id: ids.taskId,
        contextId: ids.contextId,
        status: makeTaskStatus(a2a.TS_SUBMITTED),
        history: [context.userMessage],
      }),
    );
    for (const text of ['a', 'b'])
      bus.publish(
        a2a.makeTaskArtifactUpdateEvent({
          ...ids,
          artifact: a2a.makeArtifact({ artifactId: 'x', parts: [makeTextPart(text)] }),
          append: text === 'b',
        }),
      );
    const message = a2a.makeMessage({ role: 'agent', parts: [makeTextPart('done')] });
    bus.publish(makeTaskStatusUpdateEvent({ ...ids, status: makeTaskStatus(a2a.TS_COMPLETED, { message }) }));
    bus.finished();
  },
  async cancelTask() {},
};

for (const [name, hosted] of Object.entries({
  'an executor': { agentCard, agentExecutor },
  "the SDK's own request handler": {
    requestHandler: new DefaultRequestHandler(agentCard, new InMemoryTaskStore(), agentExecutor),
  },
})) {
  test(`${name} is hosted, and its stream is the same steps under either major`, async (context) => {
    const app = express();
    a2a.attachA2aRoutesToApp(app, hosted);
    const server = app.listen(0, '127.0.0.1');
    context.after(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const address = server.address();
    assert(typeof address === 'object');

    const activated: unknown[] = [];
    const factory = a2a.rebindClientFactoryFetch(
      new ClientFactory(a2a.makeClientConfig({ preferredTransports: [a2a.TP_JSONRPC] })),
      async (url, init) => {
        const response = await fetch(url, { ...init, headers: { ...init?.headers, 'a2a-extensions': 'urn:x' } });
        activated.push(response.headers.get('a2a-extensions'));
        return response;
      },
    );
    const client = await factory.createFromUrl(`http://127.0.0.1:${address?.port}`);
    const normalize = a2a.makeStreamNormalizer();
    const steps = [];
    for await (const item of a2a.sendMessage(client, a2a.makeMessage({ role: 'user', parts: [makeTextPart('go')] })))
      steps.push({ kind: a2a.streamItemKind(item), ...normalize(item) });

    const said = (holders: { parts: Part[] }[] = []) =>
      holders.flatMap(({ parts }) => parts.map(a2a.partText)).join('');
    assert.deepEqual(
      steps.map(({ kind, task, update }) => [
        kind,
        update && a2a.streamItemKind(update),
        task?.status?.state,
        said(task?.artifacts),
        said(task?.history),
      ]),
      [
        ['task', undefined, a2a.TS_SUBMITTED, '', 'go'],
        ['artifactUpdate', 'artifactUpdate', a2a.TS_SUBMITTED, 'a', 'go'],
        ['artifactUpdate', 'artifactUpdate', a2a.TS_SUBMITTED, 'ab', 'go'],
        ['statusUpdate', 'statusUpdate', a2a.TS_COMPLETED, 'ab', 'godone'],
      ],
    );
    assert.equal(activated.length, 2);
    if ('agentExecutor' in hosted) assert.equal(activated[1], 'urn:x');
  });
}

/** Starts the application, and gives a function that streams its answer to a text. */
async function started(app: Express, context: TestContext, headers: Record<string, string> = {}) {
  const server = app.listen(0, '127.0.0.1');
  context.after(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const address = server.address();
  assert(typeof address === 'object');
  const client = await new ClientFactory(a2a.makeClientConfig()).createFromUrl(`http://127.0.0.1:${address?.port}`);
  return (text: string) =>
    a2a.sendMessage(client, a2a.makeMessage({ role: 'user', parts: [makeTextPart(text)] }), {
      serviceParameters: headers,
    });
}

test("userBuilder gets Express's request, and may be the SDK's own", async (context) => {
  const names: unknown[] = [];
  const naming: AgentExecutor = {
    async execute(request, bus) {
      names.push(request.context?.user?.userName);
      await agentExecutor.execute(request, bus);
    },
    async cancelTask() {},
  };
  const [own, stock] = [express(), express()];
  a2a.attachA2aRoutesToApp(own, {
    agentCard,
    agentExecutor: naming,
    userBuilder: (request) => ({ isAuthenticated: true, userName: request.header('x-user') ?? '' }),
  });
  a2a.attachA2aRoutesToApp(stock, { agentCard, agentExecutor: naming, userBuilder: UserBuilder.noAuthentication });
  for (const app of [own, stock]) for await (const _ of (await started(app, context, { 'x-user': 'dana' }))('go'));
  assert.deepEqual(names, ['dana', '']);

  a2a.attachA2aRoutesToApp(express.Router(), {
    agentCard,
    agentExecutor,
    interceptors: [(call, next) => next(call)],
    async userBuilder(request) {
      // @ts-expect-error The request is not `any`.
      request.noSuchField;
      const known: Request = request;
      return { isAuthenticated: true, userName: known.path };
    },
  });
});

// A clone is the SDK's plain object, without what lets the shim's own be published as they are.
const publishing: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const parts = [makeTextPart('hi')];
    const message: Message = a2a.makeMessage({ role: 'agent', parts });
    const task: Task = a2a.makeTask({ id: taskId, contextId, status: makeTaskStatus(a2a.TS_SUBMITTED) });
    const chunk: TaskArtifactUpdateEvent = a2a.makeTaskArtifactUpdateEvent({
      taskId,
      contextId,
      artifact: a2a.makeArtifact({ parts }),
    });
    const end: TaskStatusUpdateEvent = makeTaskStatusUpdateEvent({
      taskId,
      contextId,
      status: makeTaskStatus(a2a.TS_COMPLETED),
    });
    const asked = userMessage.parts.map(a2a.partText).join('');
    for (const object of asked.endsWith('message') ? [message] : [task, chunk, end])
      a2a.publishEvent(bus, asked.startsWith('plain') ? structuredClone(object) : object);
    bus.finished();

    // @ts-expect-error A part is no event.
    void (() => a2a.publishEvent(bus, makeTextPart('hi')));
  },
  async cancelTask() {},
};

for (const [name, hosted] of Object.entries({
  'an executor': { agentCard, agentExecutor: publishing, pushNotificationStore: new InMemoryPushNotificationStore() },
  "the SDK's own request handler": {
    requestHandler: new DefaultRequestHandler(agentCard, new InMemoryTaskStore(), publishing),
  },
})) {
  test(`the SDK's objects are published in ${name}, and told apart with their types`, async (context) => {
    const app = express();
    a2a.attachA2aRoutesToApp(app, hosted);
    const send = await started(app, context);

    async function read(text: string) {
      const normalize = a2a.makeStreamNormalizer();
      const [items, updates]: [unknown[], unknown[]] = [[], []];
      for await (const item of send(text)) {
        const { kind, value } = a2a.readStreamItem(item);
        if (kind === 'task') items.push(exactly<Task>()(value, true).status?.state);
        else if (kind === 'message') items.push(exactly<Message>()(value, true).role);
        else if (kind === 'statusUpdate') items.push(exactly<TaskStatusUpdateEvent>()(value, true).status?.state);
        else items.push(exactly<TaskArtifactUpdateEvent>()(value, true).artifact?.parts.map(a2a.partText));

        const { update } = normalize(item);
        if (update && a2a.streamItemKind(update, 'artifactUpdate'))
          updates.push(exactly<TaskArtifactUpdateEvent>()(update, true).artifact?.parts.map(a2a.partText));
        if (update && a2a.streamItemKind(update, 'statusUpdate'))
          updates.push(exactly<TaskStatusUpdateEvent>()(update, true).status?.state);
      }
      return { items, updates };
    }

    for (const form of ['made', 'plain']) {
      const updates = [['hi'], a2a.TS_COMPLETED];
      assert.deepEqual(await read(`${form} task`), { items: [a2a.TS_SUBMITTED, ...updates], updates });
      assert.deepEqual(await read(`${form} message`), { items: [a2a.ROLE_AGENT], updates: [] });
    }
  });
}
