import { afterAll, expect, test } from 'vitest';
import { check } from '../../src/check/check.ts';
import { listen } from '../peers/listen.js';
import { http } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { PEERS, reach, SDKS, startAgent, stopPeers, WITH_KEY } from './peers.js';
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
  for (const peer of PEERS) {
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
