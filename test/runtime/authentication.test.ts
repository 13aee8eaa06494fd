import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, test } from 'vitest';
import { apiKeyAuth, jwtAuth, toA2a } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { answerOf, ask, host } from '../support/hosting.ts';
import { http, message03, rpc } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';

const whoAmI = ({ caller }) => caller.id;
const outcome = (remote, headers) =>
  remote.sendMessage(ask('go'), { headers }).then(
    ({ task }) => answerOf(task),
    ({ code }) => code,
  );

test('an API key names its caller, and the card, which stays open, says how to send it', async () => {
  const { remote, url } = await host(whoAmI, { authenticate: apiKeyAuth({ alice: ['a1', 'a2'], bob: 'b' }) });
  const attempts = [{ 'x-api-key': 'a2' }, { authorization: 'Bearer b' }, { 'x-api-key': 'alice' }, {}];
  expect(await Promise.all(attempts.map((headers) => outcome(remote, headers)))).toEqual([
    'alice',
    'bob',
    'UNAUTHENTICATED',
    'UNAUTHENTICATED',
  ]);
  expect(await rpc(url, 'message/stream', { message: message03() })).toMatchObject({
    status: 401,
    headers: { 'www-authenticate': 'Bearer' },
  });
  expect((await http(`${url}/.well-known/agent-card.json`)).json).toMatchObject({
    securitySchemes: { apiKey: { in: 'header', name: 'X-API-Key' } },
    security: [{ apiKey: [] }, { bearer: [] }],
  });
});

test('a JWT is taken only if its key, issuer, audience and time are right', async () => {
  const [issuers, strangers] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
  const jwks = closing(
    await listen(async (_request, response) =>
      response.end(JSON.stringify({ keys: [await exportJWK(issuers.publicKey)] })),
    ),
  );
  const options = { jwksUrl: jwks.url, issuer: 'iss', audience: 'aud' };
  const { remote } = await host(whoAmI, { authenticate: jwtAuth(options) });
  const bearing = async (claims, { privateKey } = issuers) => ({
    authorization: `Bearer ${await new SignJWT({ sub: 'carol', iss: 'iss', aud: 'aud', exp: Date.now() / 1000 + 60, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(privateKey)}`,
  });
  expect(await outcome(remote, await bearing({}))).toBe('carol');
  const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${(await bearing({})).authorization.split('.')[1]}.`;
  const bad = [
    bearing({ iss: 'x' }),
    bearing({ aud: 'x' }),
    bearing({ exp: 1 }),
    bearing({ exp: undefined }),
    bearing({ sub: undefined }),
    bearing({}, strangers),
    { authorization: 'Bearer x' },
    { authorization: `Bearer ${unsigned}` },
  ];
  for (const headers of bad) expect(await outcome(remote, await headers)).toBe('UNAUTHENTICATED');

  await jwks.close();
  const cutOff = await host(whoAmI, { authenticate: jwtAuth(options) });
  expect(await outcome(cutOff.remote, await bearing({}))).toBe('UNAVAILABLE');
});

test.each([() => true, () => ({}), () => '', () => Promise.reject(new Error('secret'))])(
  'the hook %s lets nobody in',
  async (authenticate) => {
    expect(await outcome((await host(whoAmI, { authenticate })).remote, {})).toBe('UNAUTHENTICATED');
  },
);

test('the extended card is made for each caller', async () => {
  const { remote } = await host(whoAmI, {
    authenticate: ({ headers }) => headers['x-user'],
    extendedCard: ({ id }) => ({ description: `For ${id}` }),
  });
  for (const user of ['a', 'b'])
    expect((await remote.getExtendedAgentCard({}, { headers: { 'x-user': user } })).description).toBe(`For ${user}`);
});

test('what would be open by mistake does not start', async () => {
  const card = { name: 'A', description: 'B' };
  const securitySchemes = { bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } } };
  expect(() => toA2a({ card: { ...card, securitySchemes }, run: whoAmI })).toThrow('nothing authenticates');
  expect(() => toA2a({ card, run: whoAmI, extendedCard: {} })).toThrow('nothing authenticates');
  expect(() => apiKeyAuth({ alice: undefined })).toThrow('missing or empty');
  await expect(closing(toA2a({ card, run: whoAmI })).listen({ host: '0.0.0.0', port: 0 })).rejects.toThrow(
    'allowAnonymous',
  );
});
