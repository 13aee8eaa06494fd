import { generateKeyPairSync } from 'node:crypto';
import { SignJWT } from 'jose';
import { expect, test } from 'vitest';
import { apiKeyAuth, authRequired, connect, jwtAuth, working } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { aborted, ask, host } from '../support/hosting.ts';
import { closing, startGateway } from '../support/mock-agent.ts';

test.each([
  [{ scope: 'read' }, 'PERMISSION_DENIED'],
  [{}, 'PERMISSION_DENIED'],
  [{ scope: 'read write' }, 'TASK_STATE_COMPLETED'],
  [{ scp: ['write', 'read'] }, 'TASK_STATE_COMPLETED'],
])("a token with %j is held to the card's scopes", async (claims, outcome) => {
  const card = {
    securitySchemes: {
      bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } },
      key: { apiKeySecurityScheme: { location: 'header', name: 'X-Key' } },
    },
    securityRequirements: [{ schemes: { key: { list: [] } } }, { schemes: { bearer: { list: ['read', 'write'] } } }],
  };
  const { remote } = await host(() => 'Done', { card, authenticate: () => ({ id: 'a', issuer: 'i', claims }) });
  expect(
    await remote.sendMessage(ask('hi')).then(
      ({ task }) => task.status.state,
      ({ code }) => code,
    ),
  ).toBe(outcome);
});

test('a gateway does not use its own credentials to give strangers the extended card', async () => {
  const agent = await host(() => 'Done', {
    extendedCard: { description: 'Private' },
    authenticate: apiKeyAuth({ gateway: 'key' }),
  });
  const remote = await connect((await startGateway(agent.url, { headers: { 'x-api-key': 'key' } })).url);
  expect(remote.card.capabilities.extendedAgentCard).toBeFalsy();
  await expect(remote.getExtendedAgentCard({})).rejects.toThrow('authenticates none');
});

test('a sender that waits is told of a pause for credentials, though the agent has gone on', async () => {
  const { remote } = await host(async function* ({ signal }) {
    yield authRequired('Sign in');
    yield working();
    yield 'Going on';
    await aborted(signal);
  });
  expect((await remote.sendMessage(ask('hi'))).task.status.state).toBe('TASK_STATE_AUTH_REQUIRED');
});

test("an agent's own authenticate is enforced, as serve enforces it", async () => {
  const { remote } = await host({
    card: { name: 'A', description: 'B' },
    run: () => 'Done',
    authenticate: () => false,
  });
  await expect(remote.sendMessage(ask('hi'))).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
});

test('a token with no key id is taken while the issuer has two keys', async () => {
  const [old, current, stranger] = [0, 1, 2].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
  const keys = [old, current].map(({ publicKey }) => publicKey.export({ format: 'jwk' }));
  const { url: jwksUrl } = closing(await listen((_, response) => response.end(JSON.stringify({ keys }))));
  const authenticate = jwtAuth({ jwksUrl, issuer: 'i', audience: 'a' });
  const callerOf = async ({ privateKey }) => {
    const token = new SignJWT({ iss: 'i', aud: 'a', sub: 'ann' })
      .setProtectedHeader({ alg: 'ES256' })
      .setExpirationTime('1m');
    return (await authenticate({ headers: { authorization: `Bearer ${await token.sign(privateKey)}` } }))?.id;
  };
  expect([await callerOf(current), await callerOf(stranger)]).toEqual(['ann', undefined]);
});
