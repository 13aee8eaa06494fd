import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startStockAgent, stockClient, WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { ROOT, runCli, scratchFolder, startServer } from '../support/cli.ts';
import { http, message03, rpc, V1 } from '../support/http.ts';
import { closing, mockAgent, task10 } from '../support/mock-agent.ts';
import { say, textOf } from '../support/scenarios.ts';

function saved(text) {
  const file = join(scratchFolder(), 'gateway.yaml');
  writeFileSync(file, text);
  return file;
}
const CARD = '.well-known/agent-card.json';

test('each agent is under its own path, on one gRPC port, and a dead one affects no other', async () => {
  const [old, recent] = [
    closing(await startStockAgent({ version: '0.3' })),
    closing(await startStockAgent({ version: '1.0', card: { name: 'Recent' } })),
  ];
  const dead = closing(await listen((request) => request.socket.destroy()));
  const file = saved(
    `\uFEFF# A fleet\r\ngrpcPort: 0\r\nagents:\r\n  old: ${old.url}\r\n  dead: { url: "${dead.url}" }\r\n  recent:\r\n    url: ${recent.url}\r\n    path: /team/recent/\r\n    version: 1.0\r\n    tenant:\r\n`,
  );
  const { url } = await startServer(['gateway', '--config', file]);
  for (const path of ['/a2a/old/', '/team/recent/']) {
    for (const wire of WIRES.filter(({ version, binding }) => version === '1.0' || binding !== 'GRPC')) {
      const client = await stockClient(url + path, wire);
      expect(textOf((await client.send(say('hi'))).task.artifacts[0])).toBe('hi');
      expect((await client.extendedCard()).name).toBe(path === '/a2a/old/' ? 'Scripted' : 'Recent');
    }
  }
  expect([
    (await http(`${url}/a2a/dead/${CARD}`)).status,
    (await http(`${url}/readyz`)).status,
    (await http(`${url}/${CARD}`)).status,
  ]).toEqual([503, 200, 404]);
});

test('with credentials of its own, the gateway checks its callers, and none can use that authority beyond its own tasks', async () => {
  const card = { securitySchemes: { k: { apiKeySecurityScheme: { location: 'header', name: 'X-Upstream' } } } };
  const agent = await mockAgent({ card }, (call) => call.result(call.method === 'ListTasks' ? {} : { task: task10() }));
  const file = saved(
    JSON.stringify({
      agents: {
        a: {
          url: agent.url,
          path: '/',
          endpoint: `${agent.url}/a2a/other`,
          tenant: 'acme',
          timeout: 5,
          headers: { 'X-Upstream': 'key ${UPSTREAM}' },
        },
      },
    }),
  );
  const env = { UPSTREAM: 'up', A2A_INTEROP_API_KEYS: 'alice:k' };
  const { url } = await startServer(['gateway', '--config', file, '--store', 'memory'], { env });
  const headers = { authorization: 'Bearer k', 'x-upstream': 'mine' };

  expect((await rpc(url, 'message/send', { message: message03() })).status).toBe(401);
  await rpc(url, 'message/send', { message: message03() }, headers);
  await rpc(url, 'ListTasks', { tenant: 'other' }, headers);
  expect(agent.calls).toMatchObject([
    { url: '/a2a/other', headers: { 'x-upstream': 'key up' }, params: { tenant: 'acme' } },
    { method: 'GetTask', params: { tenant: 'acme', id: 't' } },
  ]);
  expect(agent.calls[0].headers).not.toHaveProperty('authorization');
  expect(Object.keys((await http(`${url}/${CARD}`, { headers: V1 })).json.securitySchemes)).toEqual([
    'apiKey',
    'bearer',
  ]);
  expect(await runCli(['gateway', '--config', file, '--host', '0.0.0.0'], { env: { UPSTREAM: 'up' } })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--allow-anonymous'),
  });
});

test.each([
  ['agents:\n  a:\n    url: http://localhost:1\n    verison: 1.0\n', 'line 4: agents.a.verison is not a setting'],
  [
    'agents:\n  a:\n    url: http://localhost:1\n    version: 2.0\n',
    'line 4: agents.a.version must be one of 1.0, 0.3',
  ],
  ['agents:\n  a:\n    path: /a\n', 'line 2: agents.a.url is required'],
  ['agents:\n  a:\n    url: nonsense\n', 'line 3: agents.a.url is neither'],
  [
    'agents:\n  a:\n    url: http://localhost:1\n    headers:\n      X-Key: secret ${MISSING}\n',
    'line 5: agents.a.headers.X-Key needs the environment variable MISSING',
  ],
  [
    'agents:\n  a: http://localhost:1\n  b: { url: "http://localhost:2", path: /a2a/a }\n',
    "line 3: agents.b.path is another agent's too",
  ],
  ['\nport: eighty\nagents:\n  a: http://localhost:1\n', 'line 2: port is not valid. It must be a whole number'],
  ['{\n "agents": {"a": "http://localhost:1"},\n "prot": 1\n}', 'line 3: prot is not a setting'],
  ['agents:\n  a: http://localhost:1\n  a: http://localhost:2\n', 'line 3: Map keys must be unique'],
  ['agents:\n\ta: http://localhost:1\n', 'line 2: Tabs are not allowed'],
  ['```yaml\nagents:\n  a: x\n```\n', 'line 1: remove the Markdown fence'],
  ['port:\u00a080\nagents:\n  a: x\n', 'line 1: remove the no-break space'],
  ['agents:\r  a:\r    path: /a\r', 'line 2: agents.a.url is required'],
  ['agents: []\n', 'line 1: agents must hold at least one agent'],
  ['', 'must hold keys and values'],
])('a mistake is named with its line and key: %j', async (text, expected) => {
  const { status, stderr } = await runCli(['gateway', '--config', saved(text)]);
  expect([status, stderr]).toEqual([2, expect.stringContaining(expected)]);
  expect(stderr).not.toContain('secret');
});

test.each([
  ['true', 'false', false],
  ['true', '0', false],
  ['false', 'true', true],
  ['true', undefined, true],
])("a switch's variable outranks the file: trustProxy: %s, and %s", async (inFile, variable, isTrusted) => {
  const agent = await mockAgent({}, () => {});
  const file = saved(`trustProxy: ${inFile}\nagents:\n  a: ${agent.url}\n`);
  const { url } = await startServer(['gateway', '--config', file], { env: { A2A_INTEROP_TRUST_PROXY: variable } });
  const { json } = await http(`${url}/a2a/a/${CARD}`, { headers: { 'x-forwarded-host': 'proxy.example' } });
  expect(json.url).toBe(`${isTrusted ? 'http://proxy.example' : url}/a2a/a`);
});

test.each([
  ['true', 'false', '--allow-anonymous'],
  ['false', 'true', 'the port is in use'],
])("a switch's variable outranks the file: allowAnonymous: %s, and %s", async (inFile, variable, reason) => {
  const agent = await mockAgent({}, () => {});
  // The port is taken, so a gateway that is allowed to open itself gets no further than trying.
  const settings = { host: '0.0.0.0', port: agent.port, allowAnonymous: inFile };
  const file = saved(JSON.stringify({ ...settings, agents: { a: { url: agent.url, headers: { 'X-Key': 'k' } } } }));
  const { stderr } = await runCli(['gateway', '--config', file], { env: { A2A_INTEROP_ALLOW_ANONYMOUS: variable } });
  expect(stderr).toContain(reason);
});

test("the docs' example starts", async () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/guides/gateway.md'), 'utf8'));
  const agent = await mockAgent({}, () => {});
  const { url } = await startServer(
    ['gateway', '--config', saved(example.replace(/http:\/\/localhost:\d+/g, agent.url))],
    { env: { BILLING_TOKEN: 't' } },
  );
  expect((await http(`${url}/a2a/weather/${CARD}`)).json.url).toBe('https://agents.example.com/a2a/weather');
});
