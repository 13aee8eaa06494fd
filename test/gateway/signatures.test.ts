import { generateKeyPairSync } from 'node:crypto';
import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from 'a2a-sdk-1';
import { FlattenedSign } from 'jose';
import { describe, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { stockClient } from '../peers/index.js';
import { base03, everyScheme } from '../support/cards.ts';
import { host } from '../support/hosting.ts';
import { http, V1 } from '../support/http.ts';
import { fronted } from '../support/mock-agent.ts';

const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const trustedKeys = { keys: [publicKey.export({ format: 'jwk' })] };
const signingKey = privateKey.export({ format: 'pem', type: 'pkcs8' });
const stockSign = generateAgentCardSignature(privateKey, { alg: 'ES256', kid: 'theirs', typ: 'JOSE' });
const stockVerify = verifyAgentCardSignature(async () => publicKey);
const CARD = '/.well-known/agent-card.json';

describe('signing', () => {
  const card = {
    description: 'Prévisions',
    securitySchemes: everyScheme.securitySchemes,
    securityRequirements: everyScheme.securityRequirements,
    signatures: [{ protected: 'e30', signature: 'AA' }],
  };

  test.each([V1, {}])(
    'the stock verifier accepts the card for %j, as served and as parsed, and no altered one',
    async (headers) => {
      const { url } = await fronted({ card }, () => {}, { signingKey, grpcPort: 0 });
      const {
        json,
        headers: { etag },
      } = await http(url + CARD, { headers });
      await stockVerify(json);
      await stockVerify(AgentCard.fromJSON(json));
      await expect(stockVerify({ ...json, name: 'Other' })).rejects.toThrow('No valid signatures');
      expect(json.signatures).not.toContainEqual(card.signatures[0]);
      expect((await http(url + CARD, { headers })).headers.etag).toBe(etag);
      expect(
        (await connect(json, { trustedKeys: `${url}/.well-known/jwks.json` })).card.securitySchemes,
      ).toHaveProperty('code');
    },
  );

  test.each(['JSONRPC', 'HTTP+JSON'])('the stock client verifies the extended card over %s', async (binding) => {
    const { url } = await host(() => 'a', {
      signingKey,
      authenticate: () => 'anyone',
      extendedCard: { description: 'More' },
    });
    const { native } = await stockClient(url, { version: '1.0', binding });
    expect((await native.getAgentCard(undefined, stockVerify)).description).toBe('More');
  });

  test('the published key is the public half alone', async () => {
    const { url } = await host(() => 'a', { signingKey: privateKey.export({ format: 'jwk' }) });
    expect((await http(`${url}/.well-known/jwks.json`)).json.keys).toEqual([
      { ...trustedKeys.keys[0], alg: 'ES256', use: 'sig', kid: expect.any(String) },
    ]);
  });
});

describe('verifying', () => {
  async function signedOver(payload, card) {
    const { protected: header, signature } = await new FlattenedSign(Buffer.from(payload))
      .setProtectedHeader({ alg: 'ES256' })
      .sign(privateKey);
    return { ...card, signatures: [{ protected: header, signature }] };
  }
  const url = 'https://a.example';

  test.each([
    [
      'the spec',
      `{"capabilities":{"streaming":false},"description":"","name":"é","skills":[],"supportedInterfaces":[{"url":"${url}"}]}`,
      {
        name: 'é',
        description: '',
        skills: [],
        capabilities: { streaming: false, extensions: [] },
        supportedInterfaces: [{ url, tenant: '' }],
      },
    ],
    [
      'Python 1.x',
      `{"name":"\\u00e9","supportedInterfaces":[{"url":"${url}"}]}`,
      { name: 'é', description: '', skills: [], supportedInterfaces: [{ url }] },
    ],
    [
      'Python 0.3',
      `{"name":"\\u00e9","securitySchemes":{"b":{"scheme":"bearer"}},"url":"${url}"}`,
      {
        name: 'é',
        url,
        protocolVersion: '0.3.0',
        preferredTransport: 'JSONRPC',
        securitySchemes: { b: { type: 'http', scheme: 'bearer' } },
      },
    ],
  ])('takes the form that %s signs', async (_name, payload, card) => {
    expect(
      (await connect(await signedOver(payload, card), { trustedKeys, signal: AbortSignal.abort() })).card.name,
    ).toBe('é');
  });

  test('refuses a card that is unsigned, altered, or signed by a stranger', async () => {
    const signed = await stockSign(everyScheme);
    const strangers = {
      keys: [generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({ format: 'jwk' })],
    };
    expect((await connect(signed, { trustedKeys })).card).toMatchObject(everyScheme);
    await expect(connect(base03, { trustedKeys })).rejects.toThrow('not signed');
    await expect(connect({ ...signed, name: 'Other' }, { trustedKeys })).rejects.toThrow('none of its signatures');
    await expect(connect(signed, { trustedKeys: strangers })).rejects.toThrow('none of its signatures');
  });

  test('trusts no address that the signature does not cover', async () => {
    const added = await connect({ ...(await stockSign(everyScheme)), url: 'https://added.example' }, { trustedKeys });
    expect(JSON.stringify(added.card)).not.toContain('added.example');
    const withoutSchemes = JSON.parse(JSON.stringify(await stockSign(AgentCard.fromJSON(everyScheme))));
    expect(Object.keys((await connect(withoutSchemes, { trustedKeys })).card.securitySchemes)).toEqual([
      'api_key',
      'http',
      'mtls',
    ]);
  });

  test('a gateway serves nothing of a card that fails', async () => {
    const { url } = await fronted({}, () => {}, { trustedKeys });
    expect(await http(url + CARD)).toMatchObject({ status: 502, text: expect.stringContaining('not signed') });
  });
});

test('no one signature lets a changed token URL through', async () => {
  const card = { securitySchemes: everyScheme.securitySchemes };
  const { url } = await fronted({ card }, () => {}, { signingKey });
  const { json } = await http(url + CARD);
  const rotating = {
    keys: [generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({ format: 'jwk' }), ...trustedKeys.keys],
  };
  expect((await connect(json, { trustedKeys: rotating })).card.securitySchemes).toHaveProperty('code');
  json.securitySchemes.code.oauth2SecurityScheme.flows.authorizationCode.tokenUrl = 'https://changed.example/';
  for (const signature of json.signatures) {
    const seen = await connect({ ...json, signatures: [signature] }, { trustedKeys }).then(
      ({ card }) => JSON.stringify(card),
      String,
    );
    expect(seen).not.toContain('changed.example');
  }
});
