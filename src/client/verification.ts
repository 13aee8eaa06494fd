import { sendRead } from '../bindings/http/request.js';
import type { ClientPlatform } from '../bindings/transport.js';
import { bytesToBase64Url } from '../model/base64url.js';
import { withoutEmptyValues } from '../model/fields.js';
import { USER_AGENT } from '../model/headers.js';
import { parseJson } from '../model/json/parse.js';
import { encodeUtf8 } from '../model/json/utf8.js';
import { type Fields, isObject } from '../model/json.js';
import { invalidCard } from '../wire/card/interfaces.js';
import { type CardReading, readCard } from '../wire/card/read.js';
import { signedPayloads } from '../wire/card/signatures.js';
import { isSignedBy } from './jws.js';

/**
 * Public keys for checking a card's signature: a JWKS or one JWK, or the URL or file of either. A key that the card
 * itself points to is never trusted.
 */
export type TrustedKeys = string | URL | object;

/** @internal */
export type CardVerifier = (
  found: FoundCard,
  platform: ClientPlatform,
  endpoint: string | undefined,
) => Promise<CardReading>;
type FoundCard = CardReading & { json: unknown; cardUrl?: URL };

const MAX_SIGNATURES = 64;
const KEYS_TIMEOUT_MS = 5000;
const MAX_KEYS_BYTES = 2 ** 20;

/** The card as far as a trusted key vouches for it. It throws if none does. */
export async function verifyCard(
  { json, card, cardUrl }: FoundCard,
  trusted: TrustedKeys,
  platform: ClientPlatform,
  endpoint?: string,
): Promise<CardReading> {
  if (!card.signatures) throw invalidCard('it is not signed');
  const read = () => readKeys(trusted, platform);
  const keys = await (platform.cacheKeys && isRemote(trusted) ? platform.cacheKeys(read) : read());
  for (const [text, form] of signedPayloads(json as Fields)) {
    const payload = bytesToBase64Url(encodeUtf8(text));
    for (const signature of card.signatures.slice(0, MAX_SIGNATURES)) {
      for (const key of keys)
        if (await isSignedBy(key, signature, payload))
          return readSignedFields(json as Fields, form, { baseUrl: cardUrl?.href, endpoint });
    }
  }
  throw invalidCard('none of its signatures verifies with a trusted key');
}

function isRemote(trusted: TrustedKeys): boolean {
  return (typeof trusted === 'string' || trusted instanceof URL) && /^https?:\/\//.test(String(trusted));
}

async function readKeys(trusted: TrustedKeys, platform: ClientPlatform): Promise<Fields[]> {
  const isAddress = typeof trusted === 'string' || trusted instanceof URL;
  const read = isRemote(trusted) ? (url: string | URL) => download(new URL(url), platform) : platform.readFile;
  if (isAddress && !read) throw invalidCard('the trusted keys are a file, which this runtime cannot read');
  try {
    const json = isAddress && read ? parseJson(await read(trusted)) : trusted;
    const keys = isObject(json) && ('kty' in json ? [json] : json.keys);
    if (!Array.isArray(keys) || !keys.every(isObject)) throw new TypeError();
    return keys;
  } catch (error) {
    throw invalidCard(`the trusted keys cannot be read (${(error as { code?: string }).code ?? 'not a JWKS'})`);
  }
}

/** It follows no redirect, since the keys are trusted for where they are. */
async function download({ origin, pathname, search }: URL, { httpClient }: ClientPlatform): Promise<Uint8Array> {
  const { status, body = new Uint8Array() } = await sendRead(httpClient, {
    origin,
    path: pathname + search,
    method: 'GET',
    isRead: true,
    headers: { accept: 'application/json, application/jwk-set+json', 'user-agent': USER_AGENT },
    timeoutMs: KEYS_TIMEOUT_MS,
    maxBytes: MAX_KEYS_BYTES,
    checkOrigin() {},
  });
  if (status !== 200) throw Object.assign(new Error(), { code: `HTTP ${status}` });
  return body;
}

/** A signature may not cover every field. Anyone could have added the others, so they are dropped unless harmless. */
function readSignedFields(json: Fields, form: Fields, addresses: { baseUrl?: string; endpoint?: string }): CardReading {
  const isHarmless = (key: string) =>
    ['signatures', 'protocolVersion', 'preferredTransport', 'security', 'securitySchemes'].includes(key);
  const isUnsigned = (key: string) => !(key in form) && !isHarmless(key) && withoutEmptyValues(json[key]) !== undefined;
  const reading = readCard(Object.fromEntries(Object.entries(json).filter(([key]) => !isUnsigned(key))), addresses);
  // A scheme may have two spellings, of which only one was signed.
  const signed = JSON.stringify(form.securitySchemes ?? {});
  const withUrls = Object.entries(reading.card.securitySchemes ?? {}).filter(([, scheme]) =>
    [...JSON.stringify(scheme).matchAll(/Url(":"(?:[^"\\]|\\.)+")/g)].some(
      ([, url = '']) => !signed.includes(`rl${url}`),
    ),
  );
  for (const [name] of withUrls) delete reading.card.securitySchemes?.[name];
  const unsigned = [...Object.keys(json).filter(isUnsigned), ...withUrls.map(([name]) => `securitySchemes.${name}`)];
  return {
    ...reading,
    repairs: [...reading.repairs, ...unsigned.map((key) => `${key} is not covered by the signature, and is left out`)],
  };
}
