import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { artifact, connect, inputRequired } from '../../src/index.ts';
import { HTTP_WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { ask, host } from '../support/hosting.ts';
import { http, recordingLog, V1 } from '../support/http.ts';
import { jsonText, longString, objectText, tokensOf } from '../support/json-texts.ts';
import { closing, fronted, startGateway, task10 } from '../support/mock-agent.ts';

// Bodies are made and searched as text here, since parsing them would hide what is being tested.

const isProto = ({ version, binding }) => version === '0.3' && binding !== 'JSONRPC';
const hasKinds = ({ version, binding }) => version === '0.3' && binding === 'JSONRPC';

function partsOn(wire, { data, metadata, text }) {
  const kind = (name) => (hasKinds(wire) ? `"kind":"${name}",` : '');
  return `[{${kind('data')}"data":${isProto(wire) ? `{"data":${data}}` : data},"metadata":${metadata}},{${kind('text')}"text":${text}}]`;
}

function messageOn(wire, payloads) {
  const role = hasKinds(wire) ? '"kind":"message","role":"user"' : '"role":"ROLE_USER"';
  return `{"messageId":"m",${role},"${isProto(wire) ? 'content' : 'parts'}":${partsOn(wire, payloads)},"odd":${payloads.unknown}}`;
}

function taskOn(wire, payloads) {
  const state = hasKinds(wire) ? 'completed' : 'TASK_STATE_COMPLETED';
  const fields = `"id":"t","contextId":"c","status":{"state":"${state}"},"artifacts":[{"artifactId":"a","parts":${partsOn(wire, payloads)}}],"odd":${payloads.unknown}`;
  return hasKinds(wire) ? `{"kind":"task",${fields}}` : `{"task":{${fields}}}`;
}

function send(url, { version, binding }, message, verb = 'send', more = '') {
  const method = version === '0.3' ? `message/${verb}` : verb === 'send' ? 'SendMessage' : 'SendStreamingMessage';
  const params = `{"message":${message}${more}}`;
  const [path, body] =
    binding === 'JSONRPC'
      ? ['/', `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`]
      : [`${version === '0.3' ? '/v1' : ''}/message:${verb}`, params];
  return http(url + path, { body, headers: { 'a2a-version': version } });
}

function answer(call, wire, result) {
  const json = wire.binding === 'JSONRPC' ? `{"jsonrpc":"2.0","id":1,"result":${result}}` : result;
  if (!/stream/i.test(call.method ?? call.url)) return call.json(json);
  call.begin();
  call.response.end(`data: ${json.replace(/\r?\n/g, '\ndata: ')}\n\n`);
}

const PAYLOADS = fc.record({ data: objectText, metadata: objectText, text: longString, unknown: jsonText });
const RPC = { version: '1.0', binding: 'JSONRPC' };
const SAMPLE = {
  data: '{"2":1.0,"1":1234567890123456.78}',
  metadata: '{"n":1e3}',
  text: `"${'\\u00e9'.repeat(400)}"`,
  unknown: '1.50',
};

describe.each(HTTP_WIRES)('before an agent of $version $binding', (agentWire) => {
  test.each(HTTP_WIRES)(
    'payloads keep their tokens both ways, for a caller of $version $binding',
    async (callerWire) => {
      let current;
      const { url, calls } = await fronted(agentWire, (call) => answer(call, agentWire, taskOn(agentWire, current)));
      await fc.assert(
        fc.asyncProperty(PAYLOADS, fc.constantFrom('send', 'stream'), async (payloads, verb) => {
          current = payloads;
          const { text } = await send(url, callerWire, messageOn(callerWire, payloads), verb);
          if (verb === 'stream') expect(text).toMatch(/^(data: [^\r\n]*\n\n)+$/);
          for (const written of [calls.at(-1).text, text].map(tokensOf)) {
            for (const name of ['data', 'metadata', 'text'])
              expect(written).toContain(`"${name}":${tokensOf(payloads[name])}`);
            expect(written.includes(`"odd":${tokensOf(payloads.unknown)}`)).toBe(
              agentWire.version === callerWire.version,
            );
          }
        }),
        { seed: 20270104, numRuns: 12 },
      );
    },
  );
});

test('data that 0.3 must box, and metadata that must carry a field, come back as they were', async () => {
  const agentWire = { version: '0.3', binding: 'JSONRPC' };
  const echo = (call) =>
    call.json(
      `{"jsonrpc":"2.0","id":1,"result":${/"message":(.*),"configuration"/.exec(call.text)[1].replace('"user"', '"agent"')}}`,
    );
  const { url, calls } = await fronted(agentWire, echo);
  const part = '"data":[1.0],"metadata":{"2":1.0,"1":{}}';
  const { text } = await send(url, RPC, `{"messageId":"m","role":"ROLE_USER","parts":[{${part},"mediaType":"a/b"}]}`);
  expect(calls[0].text).toContain('"data":{"value":[1.0]},"metadata":{"2":1.0,"1":{},"a2a-interop"');
  expect(text).toContain(`{${part},"mediaType":"a/b"}`);
});

test("the agent's own methods, and relayed webhooks, keep their tokens too", async () => {
  const posts = [];
  const hook = closing(
    await listen(async (request, response) => {
      posts.push(Buffer.concat(await request.toArray()).toString());
      response.end();
    }),
  );
  const own = '{"2":1.0,"1":[1e3],"status":{"n":-0}}';
  const respond = (call) =>
    call.json(`{"jsonrpc":"2.0","id":1,"result":${call.method === 'acme/sum' ? own : JSON.stringify(call.params)}}`);
  const { url, calls } = await fronted({}, respond, { allowWebhookHosts: ['127.0.0.1'] });
  const { text } = await http(url, {
    headers: V1,
    body: `{"jsonrpc":"2.0","id":1.0,"method":"acme\\/sum","params":${own}}`,
  });
  expect([calls.at(-1).text, text]).toEqual([
    expect.stringContaining(own),
    `{"jsonrpc":"2.0","id":1.0,"result":${own}}`,
  ]);

  await (await connect(url)).createTaskPushNotificationConfig({ taskId: 't', url: hook.url });
  const relay = calls.at(-1).params;
  await http(relay.url, { headers: { 'x-a2a-notification-token': relay.token }, body: taskOn(RPC, SAMPLE) });
  for (const payload of Object.values(SAMPLE)) expect(posts[0]).toContain(payload);
});

test.each([
  '{"a":01}',
  '{"a":"\\x"}',
  '{"a":[1,]}',
  '{"a":nul}',
  `{"a":"${'a'.repeat(20_000)}\t"}`,
  `{"a":"${'a'.repeat(20_000)}\xff"}`,
])('broken JSON in a payload never reaches the agent (%#)', async (data) => {
  const { url, calls } = await fronted({}, (call) => call.result({ task: task10() }));
  const body = `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":${messageOn(RPC, { ...SAMPLE, data })}}}`;
  expect((await http(url, { body: Buffer.from(body, 'latin1') })).json.error.code).toBe(-32700);
  expect(calls).toEqual([]);
});

test('a protocol key that is repeated or escaped reaches the agent once, as the gateway read it', async () => {
  const seen = vi.fn((call, next) => next(call));
  const { url, calls } = await fronted({}, (call) => call.result({ task: task10() }), { interceptors: [seen] });
  const ids = '"taskId":"first","ta\\u0073kId":"l\\u0061st","TaskId":"other"';
  await send(
    url,
    RPC,
    `{"messageId":"m","role":"ROLE_USER","p\\u0061rts":[{"data":{"n":1},"d\\u0061ta":{"n":2.0}}],${ids}}`,
  );
  expect(seen.mock.calls[0][0].request.message).toMatchObject({ taskId: 'last', parts: [{ data: { n: 2 } }] });
  expect(calls[0].text).toContain('{"messageId":"m","role":"ROLE_USER","parts":[{"data":{"n":2.0}}],"taskId":"last"}');
});

describe('an interceptor', () => {
  async function through(interceptor) {
    const { url, calls } = await fronted({}, (call) => answer(call, RPC, taskOn(RPC, SAMPLE)), {
      interceptors: [interceptor],
    });
    const { text } = await send(url, RPC, messageOn(RPC, SAMPLE), 'stream');
    return [calls[0].text, text];
  }

  test('gets plain values, and what it only looks at or copies stays as written', async () => {
    const seen = [];
    const look = ({ parts }) => parts.map((part) => seen.push(structuredClone(part)) && { ...part });
    const written = await through((call, next) => {
      const message = { ...call.request.message, parts: look(call.request.message) };
      return next({
        ...call,
        request: { message },
        onEvent: (event) => look(event.task.artifacts[0]) && call.onEvent(event),
      });
    });
    const parts = JSON.parse(partsOn(RPC, SAMPLE));
    expect(seen).toEqual([...parts, ...parts]);
    for (const text of written) expect(text).toContain(`"data":${SAMPLE.data},"metadata":${SAMPLE.metadata}`);
  });

  test('may change a payload in place, or replace it', async () => {
    const [sent] = await through((call, next) => {
      const [first, second] = call.request.message.parts;
      first.metadata.added = true;
      second.text = 'short';
      return next(call);
    });
    expect(sent).toContain(`"data":${SAMPLE.data},"metadata":{"n":1000,"added":true}},{"text":"short"}`);
  });
});

test('on gRPC, each number that a double rounds is counted', async () => {
  const log = recordingLog();
  const { hosted } = await host(({ message }) => artifact(message.parts));
  const { url: agentUrl } = await hosted.listen({ port: 0, grpcPort: 0 });
  const { url } = await startGateway(agentUrl, { binding: 'GRPC', log });
  const losses = () => log.lines.flatMap(({ loss }) => loss ?? []);
  await send(url, RPC, messageOn(RPC, { ...SAMPLE, data: '{"a":1.0,"b":0.30000000000000004}' }));
  expect(losses()).toEqual([]);
  const { text } = await send(
    url,
    RPC,
    messageOn(RPC, { ...SAMPLE, data: '{"a":1234567890123456.78,"b":9007199254740993}' }),
  );
  expect(text).toContain('"a":1234567890123456.8');
  expect(losses()).toEqual(['long-decimal', 'big-integer']);
});

test('a hosted agent finds a value in the history as it first got it, whatever it did to its own copy', async () => {
  const turns = [];
  const { url, remote } = await host(function* ({ message, task }) {
    const { data } = (task?.history[0] ?? message).parts[0];
    turns.push([structuredClone(data), task?.artifacts[0].parts[0].data]);
    yield artifact({ data });
    data.double = 'changed';
    yield inputRequired('More?');
  });
  const data = '{"double":1.5e18,"integer":1500000000000000000,"one":1.0}';
  const { json, text } = await send(url, RPC, messageOn(RPC, { ...SAMPLE, data }));
  expect(text).toContain(data);
  await remote.sendMessage(ask('yes', { taskId: json.result.task.id }));
  const expected = { double: 1.5e18, integer: 1500000000000000000n, one: 1 };
  expect(turns).toEqual([
    [expected, undefined],
    [expected, expected],
  ]);
});
