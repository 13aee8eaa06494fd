import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { check } from '../../src/check/check.ts';
import { listen } from '../peers/listen.js';
import { ANSWER, QUIRKS, quirkyAgent, verdictsIn } from '../support/check-agents.ts';
import { http } from '../support/http.ts';
import { closing, startGateway } from '../support/mock-agent.ts';
import { DIALECTS } from './dialects.js';
import { ask, PEERS, reach, SDKS, startAgent, stopPeers, WITH_KEY } from './peers.js';
import { startProduct } from './product.js';

afterAll(stopPeers);

const NAMES = {
  'JS 0.3': 'JavaScript @a2a-js/sdk 0.3',
  'Python 0.3': 'Python a2a-sdk 0.3',
  'Go 0.3': 'Go a2a-go 0.3',
  'JS 1.x': 'JavaScript @a2a-js/sdk 1.x',
  'Python 1.x': 'Python a2a-sdk 1.x',
  'Go 2.x': 'Go a2a-go 2.x',
};

/** Holds what `check` says of each SDK and binding against what that client manages. */
async function expectTrueVerdicts(url, { headers, speaks, allowOrigins } = {}) {
  const { clients } = await check(new URL(url), { headers, allowOrigins });
  const [said, managed] = [{}, {}];
  for (const peer of PEERS.filter(({ sdk }) => sdk in NAMES)) {
    // Python 1.x falls back to 0.3, and then is no client of 1.0.
    if (peer.sdk === 'Python 1.x' && speaks === '0.3') continue;
    const { sdks } = clients.find(({ version, binding }) => version === peer.version && binding === peer.binding);
    said[peer.name] = sdks.find(({ name }) => name === NAMES[peer.sdk]).ok;
    managed[peer.name] = (await reach(peer, url, { headers })).ok;
  }
  expect(said).toEqual(managed);
}

test.each(PEERS)('verdicts on a $name agent', async (peer) => {
  await expectTrueVerdicts(await startAgent(peer), { speaks: peer.version });
});

test.each(PEERS)('verdicts on a $name agent that is sent messages', async (peer) => {
  const url = await startAgent(peer);
  const report = await check(new URL(url), { send: true, versions: [peer.version] });
  expect(verdictsIn(report, peer)).toEqual(await managedAt(url, peer));
  expect([report.repairs, report.findings.filter(({ severity }) => severity === 'error')]).toEqual([[], []]);
});

test.each(Object.keys(SDKS))('verdicts on a secured %s agent', async (sdk) => {
  const url = await startAgent({ sdk, binding: 'JSONRPC' }, { secured: true });
  await expectTrueVerdicts(url, { speaks: SDKS[sdk].version, headers: WITH_KEY });
});

test('verdicts on a gateway', async () => {
  const agent = await startAgent({ sdk: 'Python 0.3', binding: 'JSONRPC' }, { secured: true });
  await expectTrueVerdicts(closing(await startProduct(['gateway', agent])).url, { headers: WITH_KEY });
});

const BREAKS = {
  'no description': ({ description, ...card }) => card,
  'a skill without tags': (card) => ({ ...card, skills: [{ id: 'a', name: 'a', description: 'a' }] }),
  'a number for its version': (card) => ({ ...card, version: 2 }),
  'text for its modes': (card) => ({ ...card, defaultInputModes: 'text' }),
  "0.3's security schemes": (card) => ({ ...card, securitySchemes: { a: { type: 'http', scheme: 'bearer' } } }),
  "1.0's security schemes": (card) => ({
    ...card,
    securitySchemes: { a: { httpAuthSecurityScheme: { scheme: 'bearer' } } },
  }),
  'an invented scheme': (card) => ({ ...card, securitySchemes: { a: { type: 'invented' } } }),
  'a wrong path': (card, address) => JSON.parse(JSON.stringify(card).replaceAll(address, `${address}/wrong/path`)),
  'the other version': (
    { url, preferredTransport, protocolVersion, additionalInterfaces, supportedInterfaces, ...card },
    address,
  ) =>
    url
      ? { ...card, supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }] }
      : { ...card, url: address, preferredTransport: 'JSONRPC', protocolVersion: '0.3.0' },
};
const BROKEN = ['JS 0.3', 'JS 1.x'].flatMap((sdk) => Object.keys(BREAKS).map((fault) => ({ sdk, fault })));

test.each(BROKEN)('verdicts on a $sdk agent whose card has $fault', async ({ sdk, fault }) => {
  const agent = await startAgent({ sdk, binding: 'JSONRPC' });
  const { json } = await http(`${agent}/.well-known/agent-card.json`);
  const card = BREAKS[fault](json, json.url ?? json.supportedInterfaces[0].url);
  const { url } = closing(
    await listen((_, response) => response.setHeader('content-type', 'application/json').end(JSON.stringify(card))),
  );
  await expectTrueVerdicts(url, { speaks: card.url ? '0.3' : '1.0', allowOrigins: [agent] });
});

const WRAPPERS = {
  task: 'task',
  message: 'message',
  'status-update': 'statusUpdate',
  'artifact-update': 'artifactUpdate',
};

/** The text that an application finds in what its SDK hands it, if the task completed. It shares no code with `check`. */
function answerIn(events, version) {
  const isOld = version === '0.3';
  const textOf = ({ parts = [] }) =>
    parts.map((part) => (!isOld || part.kind === 'text' ? (part.text ?? '') : '')).join('');
  const texts = new Map();
  let state;
  for (const event of events) {
    const { task, message, statusUpdate, artifactUpdate } = isOld ? { [WRAPPERS[event.kind]]: event } : event;
    if (message) return textOf(message);
    state = (task ?? statusUpdate)?.status?.state ?? state;
    for (const artifact of task?.artifacts ?? (artifactUpdate ? [artifactUpdate.artifact] : []))
      texts.set(
        artifact.artifactId,
        (artifactUpdate?.append ? (texts.get(artifact.artifactId) ?? '') : '') + textOf(artifact),
      );
  }
  return state === (isOld ? 'completed' : 'TASK_STATE_COMPLETED') ? [...texts.values()].join('') : undefined;
}

/** Whether each real client of a version gets the whole answer, by a message and by a stream. Stock agents echo it. */
async function managedAt(url, { version = '1.0', binding = 'JSONRPC', patient }) {
  const peers = PEERS.filter((peer) => peer.sdk in NAMES && peer.version === version && peer.binding === binding);
  const results = peers.map(async ({ sdk }) => {
    const client = randomUUID();
    const connected = ask(sdk, 'connect', { client, url, binding, headers: {}, credentials: {}, patient });
    const gets = (op) =>
      connected
        .then(() => ask(sdk, op, { client, params: DIALECTS[version].request({ parts: [{ text: ANSWER }] }) }))
        .then(
          (result) => answerIn([result].flat(), version) === ANSWER,
          () => false,
        );
    const [send, stream] = await Promise.all([gets('send'), gets(sdk === 'Python 0.3' ? 'lastOfStream' : 'stream')]);
    return [NAMES[sdk].split(' ')[0], { ok: send && stream, send, stream }];
  });
  return Object.fromEntries(await Promise.all(results));
}

test.each(Object.entries(QUIRKS))('verdicts on an agent with %s', async (_, quirk) => {
  const { version = '1.0', fails } = quirk;
  const { url } = await quirkyAgent(quirk);
  const report = await check(new URL(url), { send: true, versions: [version] });
  expect(verdictsIn(report, quirk)).toEqual(await managedAt(url, quirk));
  if (!fails) return;

  const problems = report.clients.flatMap(({ sdks }) => sdks.map(({ problem }) => problem));
  const fixes = report.findings.filter(({ message }) => problems.includes(message)).map(({ fix }) => fix);
  const throughGateway = await managedAt((await startGateway(url)).url, { version });
  expect(fixes.every((fix) => fix.includes('a2a-interop gateway'))).toBe(
    Object.values(throughGateway).every(({ ok }) => ok),
  );
});

test("verdicts on an agent that is slower than Python's patience", async () => {
  const quirk = {
    send: (call, { result }) => setTimeout(call.result, 7000, result),
    stream: (call, { events }) => setTimeout(call.stream, 7000, events),
    patient: false,
  };
  const { url } = await quirkyAgent(quirk);
  const [report, managed] = await Promise.all([check(new URL(url), { send: true }), managedAt(url, quirk)]);
  expect(verdictsIn(report, quirk)).toEqual(managed);
  expect(managed).toMatchObject({ Python: { ok: false }, Go: { ok: true } });
});
