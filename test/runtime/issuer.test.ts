import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { jwtAuth } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { closing } from '../support/mock-agent.ts';

const MINUTE = 60_000;

async function keyNamed(kid) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const claims = { sub: kid, iss: 'i', aud: 'a', exp: Date.now() / 1000 + 86_400 };
  const token = await new SignJWT(claims).setProtectedHeader({ alg: 'ES256', kid }).sign(privateKey);
  return { token, jwk: { ...(await exportJWK(publicKey)), kid } };
}
const [old, next] = [await keyNamed('old'), await keyNamed('next')];

/** An issuer whose key `old` is known to a server, and a clock that the test moves. */
async function setUp() {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const issuer = { keys: [old.jwk], mode: 'up', fetches: 0, ended: 0 };
  const { url } = closing(
    await listen((_request, response) => {
      issuer.fetches++;
      response.on('close', () => issuer.ended++);
      if (issuer.mode === 'hung') return;
      response.writeHead(issuer.mode === 'up' ? 200 : 500).end(JSON.stringify({ keys: issuer.keys }));
    }),
  );
  const authenticate = jwtAuth({ jwksUrl: url, issuer: 'i', audience: 'a' });
  const call = ({ token }) =>
    authenticate({ headers: { authorization: `Bearer ${token}` } }).then(
      (caller) => caller?.id ?? 'refused',
      ({ code }) => code,
    );
  async function callOften(key) {
    const outcomes = new Set();
    for (let count = 0; count < 20; count++) outcomes.add(await call(key));
    return [...outcomes];
  }
  expect(await call(old)).toBe('old');
  return { issuer, call, callOften, pass: (ms) => vi.setSystemTime(Date.now() + ms) };
}

test('while the issuer is down, known keys work for an hour, and no call has a fetch of its own', async () => {
  const { issuer, callOften, pass } = await setUp();
  issuer.mode = 'down';
  pass(11 * MINUTE);
  expect([await callOften(old), await callOften(next), issuer.fetches]).toEqual([['old'], ['UNAVAILABLE'], 2]);
  pass(50 * MINUTE);
  expect([await callOften(old), issuer.fetches]).toEqual([['UNAVAILABLE'], 3]);
  issuer.mode = 'up';
  pass(MINUTE);
  expect(await callOften(old)).toEqual(['old']);
});

test('a known key is taken before a hung issuer has answered', async () => {
  const { issuer, call, pass } = await setUp();
  issuer.mode = 'hung';
  pass(11 * MINUTE);
  expect(await call(old)).toBe('old');
  pass(1000);
  expect([await call(old), issuer.ended]).toEqual(['old', 1]);
});

test('a key that was removed during an outage stops working after it', async () => {
  const { issuer, call, pass } = await setUp();
  issuer.mode = 'down';
  pass(11 * MINUTE);
  expect([await call(old), await call(next)]).toEqual(['old', 'UNAVAILABLE']);
  Object.assign(issuer, { mode: 'up', keys: [next.jwk] });
  pass(10_000);
  await expect.poll(() => call(old)).toBe('refused');
  expect(await call(next)).toBe('next');
});

test('unknown keys set off one fetch in 30 s, which finds a new one', async () => {
  const { issuer, callOften, pass } = await setUp();
  pass(MINUTE);
  expect([await callOften(next), issuer.fetches]).toEqual([['refused'], 2]);
  issuer.keys.push(next.jwk);
  pass(30_000);
  expect([await callOften(next), issuer.fetches]).toEqual([['next'], 3]);
});
