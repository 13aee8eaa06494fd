import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { scratchFolder, startServer } from '../support/cli.ts';
import { ask, host, webhook } from '../support/hosting.ts';
import { collect, http, message10, rpc, V1 } from '../support/http.ts';
import { mockAgent, status10 } from '../support/mock-agent.ts';
import { certificate } from '../support/tls.ts';
import { UNRULY } from './servers.ts';

/** Starts a command in a folder that has `files`. `reload` changes some, and gives what the server logs of that. */
async function startWithFiles(args, files, env) {
  const cwd = scratchFolder();
  const write = (changed) => {
    for (const [name, text] of Object.entries(changed)) {
      if (text === null) rmSync(join(cwd, name));
      else writeFileSync(join(cwd, name), text);
    }
  };
  write(files);
  const server = await startServer(args, { cwd, env });
  async function reload(changed = {}) {
    const from = server.output.stderr.length;
    write(changed);
    server.child.kill('SIGHUP');
    await expect.poll(() => server.output.stderr.slice(from), { interval: 10 }).toMatch(/reloaded|reload failed/);
    return server.output.stderr.slice(from);
  }
  return { ...server, reload };
}

const FLEET = ['gateway', '--config', 'agents.yaml'];
const configOf = (agents, settings = {}) => ({ 'agents.yaml': JSON.stringify({ ...settings, agents }) });
const send = (url, headers) => rpc(url, 'SendMessage', { message: message10() }, { ...V1, ...headers });
const answerAt = async (url, headers) => (await send(url, headers)).json.result?.task.artifacts[0].parts[0].text;

test('agents come, go and move while calls and streams go on, on HTTP and gRPC', async () => {
  const finishing = deferred();
  const [one, two] = [await host(() => 'one'), await host(() => 'two')];
  const slow = await host(async function* () {
    yield 'a';
    yield await finishing.promise;
  });
  const gateway = await startWithFiles([...FLEET, '--grpc-port', '0'], configOf({ steady: one.url, slow: slow.url }));
  const steady = await Promise.all(
    ['JSONRPC', 'GRPC'].map((binding) => connect(`${gateway.url}/a2a/steady`, { binding })),
  );
  const stream = (await connect(`${gateway.url}/a2a/slow`)).sendStreamingMessage(ask('hi'))[Symbol.asyncIterator]();
  await stream.next();
  const heard = new Set();
  let isWanted = true;
  const callers = [...steady, ...steady].map(async (remote) => {
    while (isWanted)
      heard.add(await remote.sendMessage(ask('hi')).then(({ task }) => task.artifacts[0].parts[0].text, String));
  });

  for (const url of [one.url, two.url, one.url, two.url]) {
    expect(await gateway.reload(configOf({ steady: url, added: two.url }))).toContain('reloaded');
    expect(await answerAt(`${gateway.url}/a2a/steady`)).toBe(url === one.url ? 'one' : 'two');
  }
  expect(await answerAt(`${gateway.url}/a2a/added`)).toBe('two');
  expect((await send(`${gateway.url}/a2a/slow`)).status).toBe(404);
  isWanted = false;
  await Promise.all(callers);
  expect([...heard].filter((text) => text !== 'one' && text !== 'two')).toEqual([]);
  finishing.resolve('b');
  expect((await collect({ [Symbol.asyncIterator]: () => stream })).at(-1).statusUpdate.status.state).toBe(
    'TASK_STATE_COMPLETED',
  );
});

test('a bad file changes nothing and is named, and a setting that is taken out goes back to its default', async () => {
  const agents = { a: (await host(() => 'one')).url };
  const gateway = await startWithFiles(FLEET, configOf(agents, { versions: '0.3' }));
  for (const [change, reason] of [
    [{ 'agents.yaml': 'agents:\n  a:\n    ulr: x' }, /agents.yaml, line 3: agents.a.ulr is not a setting/],
    [{ 'agents.yaml': '' }, /must hold keys and values/],
    [{ 'agents.yaml': null }, /does not exist/],
    [configOf(agents, { signKey: 'agents.yaml' }), /signing key must be/],
    [{ ...configOf(agents, { apiKeysFile: 'keys' }), keys: 'a:key' }, /Authentication cannot be turned on or off/],
  ]) {
    expect(await gateway.reload(change)).toMatch(reason);
    expect((await send(`${gateway.url}/a2a/a`)).json.error.code).toBe(-32009);
  }
  expect(await gateway.reload(configOf(agents, { store: 'memory' }))).toMatch(/\["store"\].*only with a restart/);
  expect(await answerAt(`${gateway.url}/a2a/a`)).toBe('one');
});

test('the card of an agent that is down outlasts a reload', async () => {
  const { url, hosted } = await host(() => 'one');
  const gateway = await startWithFiles(FLEET, configOf({ a: url }));
  await answerAt(`${gateway.url}/a2a/a`);
  await hosted.close();
  await gateway.reload(configOf({ a: url, b: url }));
  expect((await http(`${gateway.url}/a2a/a/.well-known/agent-card.json`)).json.name).toBe('Test');
});

test.each(['serve', 'gateway'])('%s takes new keys, and a caller keeps its tasks', async (command) => {
  const target = command === 'serve' ? UNRULY : (await host(() => 'hi')).url;
  const signKey = () => generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  const flags = ['--api-keys-file', 'keys', '--sign-key', 'sign.pem'];
  const server = await startWithFiles([command, target, ...flags], { keys: 'alice:old\nbob:b', 'sign.pem': signKey() });
  const statuses = () =>
    Promise.all(['old', 'new', 'b'].map(async (key) => (await send(server.url, { 'x-api-key': key })).status));
  const jwks = async () => (await http(`${server.url}/.well-known/jwks.json`)).text;
  const { id } = (await send(server.url, { 'x-api-key': 'old' })).json.result.task;
  const before = await jwks();

  for (const keys of ['', 'API keys\nalice:new', 'alice:"new"', 'alice:new\nbob:new'])
    expect(await server.reload({ keys, 'sign.pem': signKey() })).toMatch(/reload failed/);
  expect([await statuses(), await jwks()]).toEqual([[200, 401, 200], before]);

  await server.reload({ keys: '\ufeff# Bob has left\r\n\r\nalice: new  # rotated\r\n' });
  expect(await statuses()).toEqual([401, 200, 401]);
  expect(await jwks()).not.toBe(before);
  expect((await rpc(server.url, 'GetTask', { id }, { ...V1, 'x-api-key': 'new' })).json.result.id).toBe(id);
});

test('both ports take a new certificate, and keep theirs if the key does not match', async () => {
  const [first, second] = [certificate('DNS:first.test'), certificate('DNS:second.test')];
  const server = await startWithFiles(
    ['serve', UNRULY, '--grpc-port', '0', '--tls-cert', first.cert, '--tls-key', first.key],
    {},
  );
  const ports = [new URL(server.url).port, (await server.printed(/"grpcPort":(\d+)/, 'stderr'))[1]];
  async function nameOn(port) {
    const socket = connectTls({
      host: '127.0.0.1',
      port: Number(port),
      rejectUnauthorized: false,
      ALPNProtocols: ['h2', 'http/1.1'],
    });
    await once(socket, 'secureConnect');
    const name = socket.getPeerCertificate().subjectaltname;
    socket.destroy();
    return name;
  }

  for (const half of [readFileSync(second.cert), '']) {
    writeFileSync(first.cert, half);
    expect(await server.reload()).toMatch(/TLS certificate and key cannot be used/);
    expect(await Promise.all(ports.map(nameOn))).toEqual(['DNS:first.test', 'DNS:first.test']);
  }
  for (const name of ['cert', 'key']) copyFileSync(second[name], first[name]);
  await server.reload();
  expect(await Promise.all(ports.map(nameOn))).toEqual(['DNS:second.test', 'DNS:second.test']);
});

test('a relay address works while its secret is the previous one, by reload or by restart', async () => {
  const [OLD, NEW] = ['the old secret, long enough', 'the new secret, long enough'];
  const [agent, hook] = [await mockAgent({}, (call) => call.result(call.params)), await webhook()];
  const args = ['gateway', agent.url, '--allow-webhook-host', '127.0.0.1'];
  const gateway = await startWithFiles([...args, '--secret-file', 'now', '--previous-secret-file', 'before'], {
    now: OLD,
    before: '',
  });
  async function register() {
    await rpc(gateway.url, 'CreateTaskPushNotificationConfig', { taskId: 't', id: 'h', url: hook.url }, V1);
    const { url, token } = agent.calls.at(-1).params;
    return async (base = gateway.url) =>
      (
        await http(base + new URL(url).pathname, {
          body: status10('WORKING'),
          headers: { 'x-a2a-notification-token': token },
        })
      ).status;
  }
  const postOld = await register();
  expect(await gateway.reload({ now: 'short' })).toMatch(/at least 16 characters/);
  await gateway.reload({ now: null });
  expect(await postOld()).toBe(200);

  await gateway.reload({ now: NEW, before: `${OLD}\n` });
  const postNew = await register();
  const restarted = await startWithFiles(args, {}, { A2A_INTEROP_SECRET: NEW, A2A_INTEROP_PREVIOUS_SECRET: OLD });
  expect([await postOld(), await postOld(restarted.url), await postNew(restarted.url)]).toEqual([200, 200, 200]);

  await gateway.reload({ before: '' });
  expect([await postOld(), await postNew()]).toEqual([403, 200]);
  expect(hook.posts).toHaveLength(5);
});
