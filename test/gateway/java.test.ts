import { describe, expect, test } from 'vitest';
import { artifact, connect } from '../../src/index.ts';
import { parseWebhook } from '../../src/wire/index.ts';
import { ask, host, webhook } from '../support/hosting.ts';
import { collect, http, message03, message10, recordingLog, rpc } from '../support/http.ts';
import { fronted, mockAgent, task03 } from '../support/mock-agent.ts';

// Mocks of what a2a-java does. test/interop/java.test.ts has the real 0.3.3.

const JAVA = { 'user-agent': 'Java-http-client/17.0.15' };
const REST_03 = { version: '0.3', binding: 'HTTP+JSON' };
const toBase64 = (text) => Buffer.from(text).toString('base64');
/** A file that is itself base64, so that its content cannot tell how often it was encoded. */
const ONCE = toBase64('QUJD');
const TWICE = toBase64(ONCE);

const protoTask = (state, rest) => ({ id: 't', contextId: 'c', status: { state: `TASK_STATE_${state}` }, ...rest });
const protoStatus = (state) => ({
  statusUpdate: { taskId: 't', contextId: 'c', status: { state: `TASK_STATE_${state}` }, final: true },
});
const protoMessage = (content) => ({ messageId: 'm', role: 'ROLE_USER', content });
const fileArtifact = (fileWithBytes) => ({ artifactId: 'a', parts: [{ file: { fileWithBytes } }] });
const javaError = (name, message) => ({ error: `io.a2a.spec.${name}Error`, message });
const JAVA_NOT_FOUND = javaError('TaskNotFound', 'Task not found');
const lossesIn = (log) => log.lines.flatMap(({ loss }) => loss ?? []);
const requestsOf = (calls) => calls.map(({ request, url }) => `${request.method} ${url.replace(/[\da-f-]{36}/, '?')}`);
const echo = (call) => call.result({ message: { ...call.body.message, role: 'ROLE_AGENT' } });

/** An agent on 0.3 HTTP+JSON that has only the task `t`, and answers for any other with `notFound`. */
const knowingOneTask = (notFound, answer) => (call) =>
  call.request.method === 'GET' && !call.url.endsWith('/tasks/t') ? call.json(notFound, 404) : answer(call);

/** Java's agent: it refuses what the published proto lacks, in an event if it was asked for a stream. */
const javaAgent = (answer) =>
  knowingOneTask(JAVA_NOT_FOUND, (call) => {
    const parts = call.body?.message?.content ?? [];
    if (!parts.some(({ metadata, file }) => metadata ?? file?.name)) return answer(call);
    const refusal = javaError('InvalidParams', 'Failed to parse request body: Cannot find field');
    return call.url.endsWith(':stream') ? call.stream([refusal]) : call.json(refusal, 422);
  });

describe('the card for a client that states no version', () => {
  const card = { securitySchemes: { jwt: { type: 'http', scheme: 'bearer' } }, security: [{ jwt: ['read'] }] };

  test.each([
    ['Java-http-client/21.0.4', { list: ['read'] }],
    ['Vert.x-WebClient/4.5', { list: ['read'] }],
    ['Go-http-client/1.1', ['read']],
  ])('has securityRequirements in the form that %s reads', async (name, scopes) => {
    const { url } = await fronted({ version: '0.3', card }, echo);
    const { json, headers } = await http(`${url}/.well-known/agent-card.json`, { headers: { 'user-agent': name } });
    expect(json).toMatchObject({ security: card.security, securityRequirements: [{ schemes: { jwt: scopes } }] });
    expect(headers.vary).toContain('User-Agent');
  });
});

describe('a webhook post', () => {
  async function relayed() {
    const hook = await webhook();
    const log = recordingLog();
    const { url, calls } = await fronted({ version: '0.3' }, (call) => call.result(call.params), {
      allowWebhookHosts: ['127.0.0.1'],
      log,
    });
    await rpc(url, 'CreateTaskPushNotificationConfig', { taskId: 't', url: hook.url });
    const held = calls.at(-1).params.pushNotificationConfig;
    // A body of bytes gets no Content-Type of fetch's making.
    const post = (text, headers) =>
      fetch(held.url, {
        method: 'POST',
        body: Buffer.from(text),
        headers: { 'x-a2a-notification-token': held.token, ...headers },
      }).then(({ status }) => status);
    return { hook, log, post };
  }

  test.each([{}, { 'content-type': 'text/plain' }])('with the headers %j is delivered', async (headers) => {
    const { hook, post } = await relayed();
    expect(await post(JSON.stringify(task03()), headers)).toBe(200);
    expect(hook.states()).toEqual(['TASK_STATE_COMPLETED']);
  });

  test('with no Content-Type still needs the token', async () => {
    const { hook, post } = await relayed();
    expect(await post(JSON.stringify(task03()), { 'x-a2a-notification-token': 'wrong' })).toBe(403);
    expect(hook.posts).toEqual([]);
  });

  test('that cannot be read is logged, since agents ignore the answer', async () => {
    const { log, post } = await relayed();
    expect(await post('{"kind":')).toBe(400);
    expect(log.lines).toContainEqual(expect.objectContaining({ level: 'warn', msg: expect.stringMatching(/notif/) }));
  });

  test('is read by parseWebhook from a web request with no Content-Type', async () => {
    const request = new Request('http://localhost/', { method: 'POST', body: Buffer.from(JSON.stringify(task03())) });
    expect(parseWebhook(await request.arrayBuffer()).task.status.state).toBe('TASK_STATE_COMPLETED');
  });
});

describe('a Java client on 0.3 HTTP+JSON', () => {
  test('has its files read and written as it encodes them', async () => {
    const { url, calls } = await fronted({}, (call) => call.result({ message: call.params.message }));
    const content = [{ file: { fileWithBytes: TWICE } }];
    const { json } = await http(`${url}/v1/message:send`, { body: { message: protoMessage(content) }, headers: JAVA });
    expect(calls[0].params.message.parts).toEqual([{ raw: ONCE }]);
    expect(json.message.content).toEqual(content);
  });

  const parts = [
    { url: 'https://files.example/a.png', filename: 'a.png', mediaType: 'image/png' },
    { text: 'hi', metadata: { a: 1 } },
  ];
  const reply = { messageId: 'r', role: 'ROLE_AGENT', parts };

  test.each([
    ['a gateway', (log) => fronted({}, (call) => call.result({ message: reply }), { log })],
    ['a hosted agent', (log) => host(() => artifact(parts), { log })],
  ])("gets no file's name or part's metadata from %s, and each is counted", async (_, start) => {
    const log = recordingLog();
    const { url } = await start(log);
    const body = { message: protoMessage([{ text: 'hi' }]), configuration: { blocking: true } };
    const { json } = await http(`${url}/v1/message:send`, { body, headers: JAVA });
    expect(json.message?.content ?? json.task.artifacts[0].parts).toEqual([
      { file: { fileWithUri: parts[0].url, mimeType: 'image/png' } },
      { text: 'hi' },
    ]);
    expect(lossesIn(log)).toEqual(['file-name', 'part-metadata']);
  });

  test("gets an error with its class, and other clients' errors are unchanged", async () => {
    const { url } = await host(() => 'hi');
    const [java, other] = await Promise.all([JAVA, {}].map((headers) => http(`${url}/v1/tasks/none`, { headers })));
    expect([java.status, java.json]).toEqual([404, { error: JAVA_NOT_FOUND.error, ...other.json }]);
    expect(other.json).not.toHaveProperty('error');
  });

  test('gets the key on an error that has no class, too', async () => {
    const { url } = await fronted({}, (call) => call.json({}, 401));
    const { status, json } = await http(`${url}/v1/tasks/t:subscribe`, { body: {}, headers: JAVA });
    expect([status, json.error]).toEqual([401, 'UNAUTHENTICATED']);
  });

  test("gets a stream's refusal as an event, since it reads no other body", async () => {
    const { url } = await host(() => 'hi');
    const { events } = await http(`${url}/v1/tasks/none:subscribe`, { body: {}, headers: JAVA });
    expect(events).toMatchObject([{ error: JAVA_NOT_FOUND.error }]);
  });
});

describe('a Java client on any binding', () => {
  test.each([
    [JAVA, [{ kind: 'text', text: '' }]],
    [{}, []],
  ])('with the headers %j, a chunk that has no parts comes with %j', async (headers, parts) => {
    const { url } = await host(function* () {
      yield { artifactUpdate: { artifact: { parts: [{ text: 'a' }] } } };
      yield { artifactUpdate: { artifact: { parts: [] }, append: true, lastChunk: true } };
    });
    const { events } = await rpc(url, 'message/stream', { message: message03() }, headers);
    expect(events.at(-2).result).toMatchObject({ lastChunk: true, artifact: { parts } });
  });

  test.each([
    [JAVA, 'tasks/get', 1],
    [JAVA, 'GetTask', 0],
    [{}, 'tasks/get', 0],
  ])('with the headers %j, %s with a historyLength of 0 gives %i messages', async (headers, method, count) => {
    const { url, remote } = await host(() => 'hi');
    const { task } = await remote.sendMessage(ask('hi'));
    const { json } = await rpc(url, method, { id: task.id, historyLength: 0 }, headers);
    expect(json.result.history ?? []).toHaveLength(count);
  });
});

describe('a Java agent on 0.3 HTTP+JSON', () => {
  const sendFile = (remote) => remote.sendMessage(ask('', { parts: [{ raw: ONCE }] }));

  test.each([
    ['Java', JAVA_NOT_FOUND, TWICE],
    ['Python', { message: 'Task not found' }, TWICE],
    ['JavaScript', { code: -32001, message: 'Task not found: x' }, ONCE],
  ])('is told from others by an error: a file reaches %s intact behind a proxy', async (_, notFound, encoded) => {
    const log = recordingLog();
    const agent = { ...REST_03, headers: { server: 'nginx' } };
    const { url, calls } = await fronted(agent, knowingOneTask(notFound, echo), { log });
    const remote = await connect(url);
    for (const { message } of [await sendFile(remote), await sendFile(remote)])
      expect(message.parts).toEqual([{ raw: ONCE }]);
    expect(requestsOf(calls)).toEqual(['GET /a2a/v1/tasks/?', ...Array(2).fill('POST /a2a/v1/message:send')]);
    expect(calls[1].body.message.content).toEqual([{ file: { fileWithBytes: encoded } }]);
    expect(lossesIn(log)).toEqual([]);
  });

  test('has the file in its first answer decoded', async () => {
    const task = protoTask('COMPLETED', { artifacts: [fileArtifact(TWICE)] });
    const { url } = await mockAgent(
      REST_03,
      javaAgent((call) => call.result({ task })),
    );
    expect((await (await connect(url)).sendMessage(ask('hi'))).task.artifacts[0].parts).toEqual([{ raw: ONCE }]);
  });

  test('has the file in its first stream decoded, with the events in order', async () => {
    const artifactUpdate = { taskId: 't', contextId: 'c', artifact: fileArtifact(TWICE) };
    const { url } = await mockAgent(
      REST_03,
      javaAgent((call) => {
        for (const event of [{ task: protoTask('WORKING') }, { artifactUpdate }, protoStatus('COMPLETED')])
          call.event(event);
      }),
    );
    expect(await collect((await connect(url)).sendStreamingMessage(ask('hi')))).toMatchObject([
      { task: { id: 't' } },
      { artifactUpdate: { artifact: { parts: [{ raw: ONCE }] } } },
      { statusUpdate: { status: { state: 'TASK_STATE_COMPLETED' } } },
    ]);
  });

  test.each(['SendMessage', 'SendStreamingMessage'])(
    "gets %s without a file's name or a part's metadata, and each is counted",
    async (method) => {
      const log = recordingLog();
      const accepted = [];
      const answer = (call) => {
        accepted.push(call.body.message.content);
        const reply = { message: { ...protoMessage([{ text: 'done' }]), role: 'ROLE_AGENT' } };
        return call.url.endsWith(':stream') ? call.stream([reply]) : call.result(reply);
      };
      const { url } = await fronted(REST_03, javaAgent(answer), { log });
      const parts = [
        { url: 'https://files.example/a', filename: 'a' },
        { text: 'hi', metadata: { a: 1 } },
      ];
      const { json, events } = await rpc(url, method, { message: message10('', { parts }) });
      expect((json ?? events[0]).result.message.parts).toEqual([{ text: 'done' }]);
      expect(accepted).toEqual([[{ file: { fileWithUri: parts[0].url } }, { text: 'hi' }]]);
      expect(lossesIn(log)).toEqual(['file-name', 'part-metadata']);
    },
  );

  test('is not sent a message again that its own code refused', async () => {
    const { url, calls } = await mockAgent(REST_03, (call) => call.json(javaError('InvalidParams', 'No city'), 422));
    const sending = (await connect(url)).sendMessage(ask('', { parts: [{ text: 'hi', metadata: { a: 1 } }] }));
    await expect(sending).rejects.toMatchObject({ code: 'INVALID_PARAMS', message: 'No city' });
    expect(calls.filter(({ body }) => body)).toHaveLength(1);
  });

  test('has a missing push config reported as not found', async () => {
    const refusal = javaError('Internal', 'No push notification config found');
    const { url } = await mockAgent(REST_03, (call) => call.json(refusal, 500));
    const getting = (await connect(url)).getTaskPushNotificationConfig({ taskId: 't', id: 'h' });
    await expect(getting).rejects.toMatchObject({ code: 'TASK_NOT_FOUND' });
  });

  test('is subscribed to by POST', async () => {
    const answer = (call) =>
      call.request.method === 'GET' ? call.result(protoTask('WORKING')) : call.stream([protoStatus('FAILED')]);
    const { url, calls } = await mockAgent(REST_03, javaAgent(answer));
    const remote = await connect(url);
    for (let count = 0; count < 2; count++)
      expect((await collect(remote.subscribeToTask({ id: 't' }))).at(-1).statusUpdate.status.state).toMatch(/FAILED/);
    const subscriptions = calls.filter((call) => call.url.endsWith(':subscribe'));
    expect(subscriptions.map(({ request }) => request.method)).toEqual(['GET', 'POST', 'POST']);
  });

  test('gives a subscriber the task, though it sends no headers until something happens', async () => {
    const answer = (call) => call.request.method === 'GET' && call.result(protoTask('WORKING'));
    const { url } = await mockAgent(REST_03, javaAgent(answer));
    const events = (await connect(url)).subscribeToTask({ id: 't' })[Symbol.asyncIterator]();
    expect((await events.next()).value.task.id).toBe('t');
    await events.return();
  });

  test.each([
    ['io.a2a.spec.ContentTypeNotSupportedError', 'CONTENT_TYPE_NOT_SUPPORTED'],
    ['org.a2aproject.sdk.compat03.spec.TaskNotFoundError_v0_3', 'TASK_NOT_FOUND'],
  ])('has the error %s in a stream read by its class', async (error, code) => {
    const { url } = await mockAgent(REST_03, (call) => call.stream([{ error, message: 'No' }]));
    await expect(collect((await connect(url)).sendStreamingMessage(ask('hi')))).rejects.toMatchObject({ code });
  });
});

describe('a 0.3 peer that nothing identifies', () => {
  const parts = [{ raw: ONCE }];

  test('is called on JSON-RPC if it has that, whatever it prefers', async () => {
    const card = (url) => ({ additionalInterfaces: [{ url: `${url}/a2a/rpc`, transport: 'JSONRPC' }] });
    const { url, calls } = await mockAgent({ ...REST_03, card }, (call) =>
      call.json({ jsonrpc: '2.0', id: call.body.id, result: call.params.message }),
    );
    expect((await (await connect(url)).sendMessage(ask('', { parts }))).message.parts).toEqual(parts);
    expect(requestsOf(calls)).toEqual(['POST /a2a/rpc']);
  });

  test('gets no extra request while there is no file', async () => {
    const { url, calls } = await mockAgent(REST_03, echo);
    await (await connect(url)).sendMessage(ask('', { parts: [{ text: 'hi', metadata: { a: 1 } }] }));
    expect(calls.map(({ body }) => body.message.content)).toEqual([[{ text: 'hi', metadata: { a: 1 } }]]);
  });

  test.each([
    [undefined, 1],
    [false, 0],
  ])('gets files as the spec has them, and with base64Twice %s that gives %i warning', async (base64Twice, count) => {
    const { url, calls } = await mockAgent(REST_03, knowingOneTask({ detail: 'No such task' }, echo));
    const [warnings, losses] = [[], new Set()];
    const remote = await connect(url, { base64Twice, onWarning: (warning) => warnings.push(warning) });
    await remote.sendMessage(ask('', { parts }), { onLoss: (loss) => losses.add(loss) });
    expect(calls.at(-1).body.message.content).toEqual([{ file: { fileWithBytes: ONCE } }]);
    expect(warnings).toEqual(Array(count).fill(expect.stringContaining('base64Twice')));
    expect([...losses]).toEqual(Array(count).fill('file-encoding'));
  });

  test.each([
    ['okhttp/4.12', ['file-encoding']],
    ['node', []],
  ])('as a caller named %s, has a file that may be encoded twice counted as %j', async (name, losses) => {
    const log = recordingLog();
    const { url } = await host(() => 'thanks', { log });
    const body = { message: protoMessage([{ file: { fileWithBytes: ONCE } }]), configuration: { historyLength: 0 } };
    expect((await http(`${url}/v1/message:send`, { body, headers: { 'user-agent': name } })).status).toBe(200);
    expect(lossesIn(log)).toEqual(losses);
  });
});
