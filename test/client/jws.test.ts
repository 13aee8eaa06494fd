import { createSign, generateKeyPairSync } from 'node:crypto';
import { base64url, exportJWK, FlattenedSign, generateKeyPair } from 'jose';
import { expect, test } from 'vitest';
import { isSignedBy } from '../../src/client/jws.ts';

const PAYLOAD = new TextEncoder().encode('{"name":"é"}');
const rsa = generateKeyPairSync('rsa', { modulusLength: 2048 });

async function sign(alg, header, options) {
  const { privateKey, publicKey } = /^[RP]S/.test(alg) ? rsa : await generateKeyPair(alg, { extractable: true });
  const jws = await new FlattenedSign(PAYLOAD).setProtectedHeader({ alg, ...header }).sign(privateKey, options);
  return { jws, jwk: await exportJWK(publicKey), privateJwk: await exportJWK(privateKey) };
}

test.each(['ES256', 'ES384', 'ES512', 'RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'EdDSA', 'Ed25519'])(
  "jose's %s signature verifies, and only for its own payload and key",
  async (alg) => {
    const { jws, jwk, privateJwk } = await sign(alg);
    expect(await isSignedBy(jwk, jws, jws.payload)).toBe(true);
    expect(await isSignedBy({ ...jwk, alg, use: 'sig', kid: 'another' }, jws, jws.payload)).toBe(true);
    expect(await isSignedBy(jwk, jws, base64url.encode('{}'))).toBe(false);
    for (const wrong of [(await sign('ES256')).jwk, privateJwk, { ...jwk, use: 'enc' }, { ...jwk, alg: 'ECDH-ES' }])
      expect(await isSignedBy(wrong, jws, jws.payload)).toBe(false);
  },
);

test('no signature, a shared secret, a critical header and a short RSA key all fail', async () => {
  const payload = base64url.encode(PAYLOAD);
  const header = (alg) => base64url.encode(JSON.stringify({ alg }));
  const { jws, jwk } = await sign('ES256', { crit: ['x'], x: 1 }, { crit: { x: true } });
  expect(await isSignedBy(jwk, jws, payload)).toBe(false);
  expect(await isSignedBy(jwk, { protected: header('none'), signature: '' }, payload)).toBe(false);

  const secret = new Uint8Array(32);
  const shared = await new FlattenedSign(PAYLOAD).setProtectedHeader({ alg: 'HS256' }).sign(secret);
  expect(await isSignedBy(await exportJWK(secret), shared, payload)).toBe(false);

  const short = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const signature = createSign('sha256')
    .update(`${header('RS256')}.${payload}`)
    .sign(short.privateKey, 'base64url');
  expect(await isSignedBy(await exportJWK(short.publicKey), { protected: header('RS256'), signature }, payload)).toBe(
    false,
  );
});
