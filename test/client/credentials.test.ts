import { createHmac } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Metadata, status } from '@grpc/grpc-js';
import { Task } from 'a2a-sdk-1';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { connect as connectWithoutNode } from '../../src/entries/client.ts';
import { connect, gateway, RemoteA2aAgent } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { scratchFolder } from '../support/cli.ts';
import { connectGrpc, stockAgent } from '../support/grpc.ts';
import { ask } from '../support/hosting.ts';
import { collect, message03, recordingLog, rpc, V1 } from '../support/http.ts';
import { cardFor, closing, mockAgent, startGateway, task10 } from '../support/mock-agent.ts';
import { certificates, SECRET, tlsFront, tokenServer } from '../support/outbound.ts';

const pki = certificates();
const answer = (call) => call.result(call.method === 'GetTask' ? task10() : { task: task10() });
const taking = (accepts) => (call) => (accepts(call.headers.authorization) ? answer(call) : call.json({}, 401));
const sent = (agent) => agent.calls.map(({ headers }) => headers.authorization);
const get = (remote) => remote.getTask({ id: 't' });
const getThrough = (url, headers) => rpc(url, 'GetTask', { id: 't' }, { ...V1, ...headers });
const fileReread = () => new Promise((resolve) => setTimeout(resolve, 260));
const skip = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);
afterEach(() => vi.useRealTimers());

describe('oauth', () => {
  test.each([
    ['basic', 1],
    ['post', 2],
  ])('one token from a %s server serves the card and every conversation', async (method, requests) => {
    const tokens = await tokenServer({ method, answer: { expires_in: '100', id_token: 'not.a.jwt' } });
    const agent = await mockAgent({}, answer);
    const seen = [];
    agent.server.on('request', ({ headers }) => seen.push(headers.authorization));
    const oauth = { ...tokens.oauth, scopes: ['a', 'b'], audience: 'api', resource: 'urn:api' };
    await Promise.all([1, 2, 3].map(() => new RemoteA2aAgent(agent.url, { oauth: { ...oauth } }).send('hi')));
    expect(seen).toEqual(Array(6).fill('Bearer token-1'));
    expect(tokens.requests).toHaveLength(requests);
    expect(tokens.requests.at(-1)).toMatchObject({
      grant_type: 'client_credentials',
      scope: 'a b',
      audience: 'api',
      resource: 'urn:api',
    });
  });

  test('no call waits for an early renewal', async () => {
    const [tokens, agent] = [await tokenServer(), await mockAgent({}, answer)];
    const remote = await connect(agent.url, { oauth: tokens.oauth });
    let release;
    tokens.hold = new Promise((resolve) => (release = resolve));
    skip(60);
    await Promise.all([get(remote), get(remote)]);
    expect(sent(agent)).toEqual(['Bearer token-1', 'Bearer token-1']);
    release();
    await expect.poll(() => get(remote).then(() => sent(agent).at(-1))).toBe('Bearer token-2');
    expect(tokens.requests).toHaveLength(2);
  });

  test('while the token server fails, a valid token serves, and then callers get a 503 with no secret', async () => {
    const [tokens, agent, log] = [await tokenServer(), await mockAgent({}, answer), recordingLog()];
    const { url } = await startGateway(agent.url, { oauth: tokens.oauth, log });
    await getThrough(url);
    tokens.status = 500;
    skip(60);
    for (let i = 0; i < 10; i++) expect((await getThrough(url)).json.result.id).toBe('t');
    await expect.poll(() => JSON.stringify(log.lines)).toContain('The last token is used until it expires');
    skip(60);
    for (let i = 0; i < 10; i++) {
      const { status, headers, json } = await getThrough(url);
      expect([status, headers['retry-after'], json.error.message]).toEqual([
        503,
        '2',
        'There is no OAuth token for the agent. The token server answered HTTP 500',
      ]);
    }
    expect(tokens.requests).toHaveLength(3);
    expect(JSON.stringify(log.lines)).not.toContain('s3cret');
    tokens.status = 200;
    skip(3);
    expect((await getThrough(url)).status).toBe(200);
  });

  test('a wrong secret and a dead token server are each named', async () => {
    const [tokens, agent] = [await tokenServer(), await mockAgent({}, answer)];
    await expect(connect(agent.url, { oauth: { ...tokens.oauth, clientSecret: 'wrong' } })).rejects.toMatchObject({
      httpStatus: 502,
      message: expect.stringMatching(/token server answered HTTP 401 \(invalid_client\)$/),
    });
    const dead = closing(await listen((request) => request.socket.destroy()));
    await expect(connect(agent.url, { oauth: { ...tokens.oauth, tokenUrl: dead.url } })).rejects.toMatchObject({
      httpStatus: 503,
      message: expect.stringMatching(/token server closed the connection before it answered$/),
    });
  });

  test('after a 401 the token is renewed once for all, and only the refused request is repeated', async () => {
    const tokens = await tokenServer();
    const agent = await mockAgent({}, (call) => {
      if (call.method === 'SendMessage') return call.result({ task: task10('WORKING') });
      taking((token) => token === 'Bearer token-2')(call);
    });
    const remote = await connect(agent.url, { oauth: tokens.oauth });
    const answers = await Promise.all([1, 2, 3].map(() => remote.sendMessage(ask('hi'))));
    expect(answers.map(({ task }) => task.status.state)).toEqual(Array(3).fill('TASK_STATE_COMPLETED'));
    expect(agent.calls.filter(({ method }) => method === 'SendMessage')).toHaveLength(3);
    expect(tokens.issued).toBe(2);
  });

  test('an agent that refuses every token does not wear out the token server', async () => {
    const [tokens, agent] = [
      await tokenServer(),
      await mockAgent(
        {},
        taking(() => false),
      ),
    ];
    const { url } = await startGateway(agent.url, { oauth: tokens.oauth });
    for (let i = 0; i < 20; i++) expect((await getThrough(url)).status).toBe(502);
    expect([tokens.issued, agent.calls.length]).toEqual([6, 25]);
  });

  test('over gRPC a refused call is repeated, but not a message that was accepted first', async () => {
    const tokens = await tokenServer();
    const seen = [];
    const refusal = { code: status.UNAUTHENTICATED, details: 'No' };
    const { port } = await stockAgent(undefined, {
      getTask(call, respond) {
        seen.push(...call.metadata.get('authorization'));
        respond(seen.length === 1 ? refusal : null, Task.fromJSON(task10()));
      },
      sendStreamingMessage(call) {
        seen.push('message');
        call.sendMetadata(new Metadata());
        call.emit('error', refusal);
      },
    });
    const remote = await connectGrpc(port, { oauth: tokens.oauth });
    await get(remote);
    await expect(collect(remote.sendStreamingMessage(ask('hi')))).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
    await get(remote);
    expect(seen).toEqual(['Bearer token-1', 'Bearer token-2', 'message', 'Bearer token-3']);
  });

  test('the token follows no redirect to another origin, and does not go to the host of the trusted keys', async () => {
    const tokens = await tokenServer();
    const seen = [];
    const other = closing(
      await listen(({ headers }, response) => response.end(`{"keys":[]}`, () => seen.push(headers.authorization))),
    );
    const agent = await mockAgent({ card: { signatures: [{ protected: 'e30', signature: 'AA' }] } }, (call) =>
      call.json({}, 307, { location: other.url }),
    );
    await expect(get(await connect(agent.url, { oauth: tokens.oauth }))).rejects.toThrow('another origin');
    await expect(connect(agent.url, { oauth: tokens.oauth, trustedKeys: other.url })).rejects.toThrow('trusted key');
    expect([sent(agent), seen]).toEqual([['Bearer token-1'], [undefined]]);
  });
});

describe('files', () => {
  test('a header follows a Kubernetes mount, and outlasts a file that is empty or gone', async () => {
    const folder = scratchFolder();
    const mount = (name, content) => {
      mkdirSync(join(folder, name));
      writeFileSync(join(folder, name, 'token'), content);
      symlinkSync(name, join(folder, '..new'));
      renameSync(join(folder, '..new'), join(folder, '..data'));
    };
    mount('a', 'one\n');
    const file = join(folder, 'token');
    symlinkSync('..data/token', file);
    const agent = await mockAgent({}, answer);
    const warnings = [];
    const onWarning = (warning) => warnings.push(warning);
    const remote = await connect(agent.url, { headers: { Authorization: { file, prefix: 'Bearer' } }, onWarning });
    await get(remote);
    for (const change of [() => mount('b', '\uFEFFtwo\r\n'), () => mount('c', ''), () => rmSync(file)]) {
      change();
      await fileReread();
      await get(remote);
    }
    expect(sent(agent)).toEqual(['Bearer one', 'Bearer two', 'Bearer two', 'Bearer two']);
    expect(warnings).toEqual([expect.stringContaining('is empty'), expect.stringContaining('ENOENT')]);
  });

  test("after a 401, a header's file and a client secret's are read at once", async () => {
    const tokens = await tokenServer();
    const file = join(scratchFolder(), 'secret');
    writeFileSync(file, 'old');
    const agent = await mockAgent(
      {},
      taking((value) => value !== 'old'),
    );
    const remote = await connect(agent.url, { headers: { authorization: { file } } });
    const oauth = { ...tokens.oauth, clientSecret: { file } };
    await expect(connect(agent.url, { oauth })).rejects.toThrow('invalid_client');
    writeFileSync(file, `${SECRET}\n`);
    await get(remote);
    skip(2);
    await get(await connect(agent.url, { oauth }));
    expect(sent(agent).slice(-2)).toEqual([SECRET, 'Bearer token-1']);
  });
});

describe('tls', () => {
  async function secured(requiresCertificate) {
    const agent = await mockAgent({ card: () => cardFor('1.0', `${front.url}/a2a`) }, answer);
    const front = await tlsFront(agent.port, pki, requiresCertificate);
    return front;
  }

  test('the card, calls and the token server get the certificate, and are checked against the authority', async () => {
    const [agent, tokens] = [await secured(), await tokenServer({ method: 'tls' })];
    const tokenFront = await tlsFront(tokens.port, pki);
    const oauth = { tokenUrl: tokenFront.url, clientId: 'gateway' };
    const { url } = await startGateway(agent.url, { agentTls: pki.alice, oauth });
    expect((await getThrough(url)).json.result.id).toBe('t');
    expect([...new Set(agent.clients), ...tokenFront.clients]).toEqual(['alice', 'alice']);
    await expect(connect(agent.url)).rejects.toThrow(/CERT|SIGNATURE/);
    await expect(connect(agent.url, { tls: { ca: pki.ca } })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  });

  test.each(['JSONRPC', 'GRPC'])('over %s, agents at one address share no certificate', async (binding) => {
    const front = binding === 'GRPC' ? await tlsFront((await stockAgent()).port, pki, false) : await secured(false);
    const source = cardFor('1.0', binding === 'GRPC' ? `127.0.0.1:${front.port}` : `${front.url}/a2a`, binding);
    const inline = {
      ca: readFileSync(pki.ca),
      cert: readFileSync(pki.bob.cert, 'utf8'),
      key: readFileSync(pki.bob.key),
    };
    const fleet = Object.entries({ '/a': pki.alice, '/b': inline, '/c': { ca: pki.ca } });
    const { url } = await startGateway(new Map(fleet.map(([path, tls]) => [path, { source, tls }])));
    for (const [path] of fleet) expect((await getThrough(url + path)).json.result.id).toBe('t');
    expect(front.clients).toEqual(['alice', 'bob', 'nobody']);
  });

  test('a renewed certificate is used once its key has come too', async () => {
    const [front, folder] = [await secured(), scratchFolder()];
    const tls = { ca: pki.ca, cert: join(folder, 'cert'), key: join(folder, 'key') };
    for (const name of ['cert', 'key']) copyFileSync(pki.alice[name], tls[name]);
    const remote = await connect(front.url, { tls });
    const clients = [];
    for (const name of ['cert', 'key']) {
      copyFileSync(pki.bob[name], tls[name]);
      await fileReread();
      await get(remote);
      clients.push(front.clients.at(-1));
    }
    expect(clients).toEqual(['alice', 'bob']);
  });
});

describe('a gateway', () => {
  test("lets fetch sign each request as it is sent, the card's too", async () => {
    const sign = (...parts) => createHmac('sha256', 'key').update(parts.join('\n')).digest('hex');
    const expected = ({ method, url, headers }, body = '') =>
      sign(method, `http://${headers.host}${url}`, headers['a2a-version'], headers.authorization, body);
    const agent = await mockAgent({}, answer);
    const requests = [];
    agent.server.on('request', (request) => requests.push(request));
    const signing = async (url, init) => {
      const request = new Request(url, init);
      const { method, headers } = request;
      headers.set(
        'signature',
        sign(method, url, headers.get('a2a-version'), headers.get('authorization'), await request.clone().text()),
      );
      return fetch(request);
    };
    const { url } = await startGateway(agent.url, { fetch: signing, oauth: (await tokenServer()).oauth });
    for (const text of ['héllo', 'é'.repeat(300_000)]) await rpc(url, 'message/send', { message: message03(text) });
    expect(sent(agent)).toEqual(['Bearer token-1', 'Bearer token-1']);
    expect(requests[0].headers.signature).toBe(expected(requests[0]));
    for (const { request, headers, text } of agent.calls) expect(headers.signature).toBe(expected(request, text));
  });

  test.each([
    ['oauth', async () => ({ oauth: (await tokenServer()).oauth }), 'Bearer token-1'],
    ['a client certificate', () => ({ agentTls: pki.alice }), undefined],
    ['fetch', () => ({ fetch }), undefined],
  ])('with %s holds credentials', async (_name, optionsFor, authorization) => {
    const [agent, options] = [await mockAgent({}, answer), await optionsFor()];
    await expect(gateway(agent.url, { ...options, host: '0.0.0.0', port: 0 })).rejects.toThrow('would let anyone');
    const { url } = await startGateway(agent.url, options);
    await rpc(url, 'GetTask', { id: 't', tenant: 'other' }, { ...V1, authorization: 'Bearer mine' });
    expect((await rpc(url, 'admin/reset', {}, V1)).json.error.code).toBe(-32601);
    expect([sent(agent), agent.calls[0].params]).toEqual([[authorization], { id: 't' }]);
  });

  const oauth = { tokenUrl: 'http://127.0.0.1:1', clientId: 'a', clientSecret: 'b' };
  test.each([
    [{ agentTls: { cert: pki.alice.cert } }, 'go together'],
    [{ agentTls: { cert: pki.alice.cert, key: pki.bob.key } }, 'KEY_VALUES_MISMATCH'],
    [{ agentTls: { ca: pki.alice.key } }, 'holds no certificate'],
    [{ agentTls: pki.alice, fetch }, 'cannot go with fetch'],
    [{ headers: { 'X-Key': { file: `${pki.ca}.missing` } } }, 'The file of the header X-Key cannot be read (ENOENT)'],
    [{ headers: { 'X-Key': { file: pki.ca } } }, 'is not one line'],
    [{ oauth: { ...oauth, clientSecret: undefined } }, 'clientSecret is missing'],
    [{ oauth, headers: { Authorization: 'x' } }, 'cannot go with another'],
  ])('does not start with unusable credentials: %#', async (options, message) => {
    await expect(startGateway(cardFor('1.0', 'http://127.0.0.1:1'), options)).rejects.toThrow(message);
  });
});

test.each([{ tls: pki.alice }, { oauth: {} }, { headers: { a: { file: 'a' } } }])(
  'without Node, what needs it is refused: %#',
  (options) => expect(connectWithoutNode(cardFor('1.0', 'http://127.0.0.1:1'), options)).rejects.toThrow('needs Node'),
);
