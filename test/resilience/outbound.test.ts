import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startStockAgent } from '../peers/index.js';
import { runCli, scratchFolder, startServer } from '../support/cli.ts';
import { stockAgent } from '../support/grpc.ts';
import { webhook } from '../support/hosting.ts';
import { http, message03, rpc } from '../support/http.ts';
import { cardFor, closing, mockAgent, status10, task10 } from '../support/mock-agent.ts';
import { certificates, proxyServer, proxyVariables, SECRET, tlsFront, tokenServer } from '../support/outbound.ts';

const pki = certificates();

test('a gateway reaches its agent, token server and webhook through a proxy, and only the webhook gets no credentials', async () => {
  const [proxy, tokens, hook] = [await proxyServer(), await tokenServer(), await webhook()];
  const agent = await mockAgent({}, (call) => call.result(call.method === 'GetTask' ? task10() : { task: task10() }));
  const fronts = await Promise.all([agent, tokens, hook].map(({ port }) => tlsFront(port, pki, false)));
  const folder = scratchFolder();
  for (const name of ['ca', 'cert', 'key']) copyFileSync(pki.alice[name], join(folder, `${name}.pem`));
  writeFileSync(join(folder, 'secret'), `${SECRET}\n`);
  writeFileSync(join(folder, 'key'), 'k1\n');
  writeFileSync(
    join(folder, 'agents.yaml'),
    `allowWebhookHost: hook.test
publicUrl: https://gateway.test
agents:
  billing:
    url: https://agent.test:${fronts[0].port}
    headers:
      X-Key: { file: key, prefix: Key }
    oauth:
      tokenUrl: https://tokens.test:${fronts[1].port}/token
      clientId: gateway
      clientSecret: { file: secret }
      scopes: [read, write]
    tls: { ca: ca.pem, cert: cert.pem, key: key.pem }`,
  );
  const env = {
    ...proxyVariables(proxy.url),
    NODE_EXTRA_CA_CERTS: pki.ca,
    A2A_INTEROP_SECRET: 'a secret for the tests',
  };
  const { url } = await startServer(['gateway', '--config', join(folder, 'agents.yaml')], { env });
  const configuration = { pushNotificationConfig: { url: `https://hook.test:${fronts[2].port}/` } };
  const { json } = await rpc(`${url}/a2a/billing`, 'message/send', { message: message03(), configuration });
  expect(json.result?.id, json.error?.message).toBe('t');

  const relay = agent.calls[0].params.configuration.taskPushNotificationConfig;
  await http(relay.url.replace('https://gateway.test', url), {
    body: status10('COMPLETED'),
    headers: { 'x-a2a-notification-token': relay.token },
  });
  await expect.poll(() => hook.posts.length).toBe(1);
  const headers = { authorization: 'Bearer token-1', 'x-key': 'Key k1' };
  expect(agent.calls).toMatchObject([
    { method: 'SendMessage', headers },
    { method: 'GetTask', headers },
  ]);
  expect(fronts.map(({ clients }) => [...new Set(clients)])).toEqual([['alice'], ['alice'], ['nobody']]);
  expect([hook.posts[0].headers.authorization, hook.posts[0].headers['x-key']]).toEqual([undefined, undefined]);
  expect(tokens.requests).toEqual([{ grant_type: 'client_credentials', scope: 'read write' }]);
});

test('send and check go through a proxy that has TLS itself', async () => {
  const [proxy, agent] = [await proxyServer(), closing(await startStockAgent({ version: '1.0' }))];
  const env = { ...proxyVariables((await tlsFront(proxy.port, pki, false)).url), NODE_EXTRA_CA_CERTS: pki.ca };
  const url = agent.url.replace('127.0.0.1', 'agent.test');
  expect(await runCli(['send', url, 'hello'], { env })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('hello'),
  });
  proxy.lines.length = 0;
  await runCli(['check', url], { env });
  expect(proxy.lines).toContain(`GET ${new URL('/.well-known/agent-card.json', url)}`);

  const grpc = await stockAgent(undefined, {
    sendStreamingMessage: (call) => call.emit('error', { code: 3, details: 'Reached' }),
  });
  const card = join(scratchFolder(), 'card.json');
  writeFileSync(
    card,
    JSON.stringify(cardFor('1.0', `https://agent.test:${(await tlsFront(grpc.port, pki, false)).port}`, 'GRPC')),
  );
  expect((await runCli(['send', card, 'hello'], { env })).stderr).toContain('Reached');
});

test.each([
  ['oauth: { tokenUrl: "http://127.0.0.1:1", clientId: a }', 'oauth is not valid. oauth.clientSecret is missing'],
  [
    'oauth: { tokenUrl: "http://127.0.0.1:1", clientId: a, secret: b }',
    'oauth.secret is not a setting here. Those are tokenUrl',
  ],
  ['tls: { ca: missing.pem }', 'tls is not valid. The file of tls.ca cannot be read (ENOENT)'],
  ['tls: { ca: }', 'tls.ca has no value'],
  ['headers: { X-Key: { path: a } }', 'headers.X-Key must be a single value, or name a file'],
])('the mistake in %s is named with its line', async (line, message) => {
  const file = join(scratchFolder(), 'agents.yaml');
  writeFileSync(file, `agents:\n  a:\n    url: http://127.0.0.1:1\n    ${line}\n`);
  expect((await runCli(['gateway', '--config', file])).stderr).toContain(`line 4: agents.a.${message}`);
});
