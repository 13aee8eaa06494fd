import { type TrustedKeys, verifyCard } from '../client/verification.js';
import { CARD_PATH, EARLIER_CARD_PATH } from '../model/card.js';
import { getHeader, splitList } from '../model/headers.js';
import { canonicalJson } from '../model/json/canonical.js';
import { parseIfJson } from '../model/json/parse.js';
import { type Fields, isObject } from '../model/json.js';
import { NODE_CLIENT_PLATFORM } from '../node/client-platform.js';
import type { StockClient } from '../peers/stock/client.js';
import { findUnreadableScheme } from '../peers/stock/client.js';
import { readCard } from '../wire/card/read.js';
import type { Findings } from './findings.js';
import type { Prober } from './prober.js';
import { REDIRECTED } from './reading/faults.js';

/** The card as one SDK would get it, or why it would not. */
export type SeenCard = { json: Fields; problem?: undefined } | { json?: undefined; problem: string };

/** Fetches the card as each SDK does, and reports what is wrong with what they get. */
export async function examineCards(
  sdks: readonly StockClient[],
  given: URL,
  cardUrl: URL,
  prober: Prober,
  findings: Findings,
  trustedKeys: TrustedKeys | undefined,
): Promise<Map<StockClient, SeenCard>> {
  const stockUrl = stockCardUrl(given, cardUrl);
  const fetchCard = async (headers: Record<string, string>) => {
    const answer = await prober.get(stockUrl, headers);
    const json = answer.status === 200 ? parseIfJson(answer.body) : undefined;
    return { ...answer, json: isObject(json) ? json : undefined };
  };
  const [plain, newest] = await Promise.all([fetchCard({}), fetchCard({ 'a2a-version': '1.0' })]);

  const varies = splitList(getHeader(plain.headers, 'vary')?.toLowerCase() ?? '').some(
    (name) => name === 'a2a-version' || name === '*',
  );
  if (
    plain.json &&
    newest.json &&
    !varies &&
    canonicalJson({ ...plain.json, signatures: null }) !== canonicalJson({ ...newest.json, signatures: null })
  ) {
    findings.add(
      'warning',
      'missing-vary',
      "The card depends on A2A-Version but has no Vary header for it, so a cache can give one version the other's card",
      'Send Vary: A2A-Version with the card.',
    );
  }
  for (const json of [plain.json, newest.json])
    if (json?.signatures) await examineSignatures(json, stockUrl, findings, trustedKeys);

  const seen = new Map<StockClient, SeenCard>();
  for (const sdk of sdks) {
    const { json, status, request } =
      'user-agent' in sdk.cardHeaders
        ? await fetchCard(sdk.cardHeaders)
        : 'a2a-version' in sdk.cardHeaders
          ? newest
          : plain;
    const isRedirected = request.origin + request.path !== stockUrl.origin + stockUrl.pathname + stockUrl.search;
    if (json && (!isRedirected || sdk.answers.http.followsRedirects)) {
      seen.set(sdk, parseAs(sdk, json, findings));
      continue;
    }
    const where = json
      ? `${sdk.name} cannot fetch the card: ${REDIRECTED.reason}`
      : stockUrl.href === cardUrl.href
        ? `a client of ${sdk.version} gets HTTP ${status} or no JSON for the card`
        : `the card is only at ${cardUrl.pathname}, where stock clients do not look`;
    const advice = `Serve it to all at ${stockUrl.pathname}.`;
    seen.set(sdk, { problem: findings.add('error', json ? 'redirected' : 'card-not-found', where, advice, {}) });
  }
  return seen;
}

/** Where a stock client that is given the same URL looks. The library's own search goes further, and found `cardUrl`. */
function stockCardUrl(given: URL, cardUrl: URL): URL {
  const base = given.pathname.replace(/\/+$/, '');
  const isAtRoot = cardUrl.origin === given.origin && [CARD_PATH, EARLIER_CARD_PATH].includes(cardUrl.pathname);
  const isCardUrl = base.endsWith('.json') || cardUrl.href === given.href;
  const url = new URL(given);
  url.pathname = isCardUrl ? given.pathname.replace(EARLIER_CARD_PATH, CARD_PATH) : (isAtRoot ? '' : base) + CARD_PATH;
  return url;
}

function parseAs(sdk: StockClient, json: Fields, findings: Findings): SeenCard {
  // A card with nothing for this version has a plainer problem than how it parses.
  if (!sdk.bindings.some((binding) => sdk.addressIn(json, binding))) return { json };
  const fault = sdk.faultIn(json);
  const fix = 'Serve what "a2a-interop card --as hybrid" makes of the card.';
  if (fault) {
    const code = fault.about === 'security' ? 'security-unreadable' : 'card-unparseable';
    return {
      problem: findings.add(
        fault.isSdkLimitation ? 'warning' : 'error',
        code,
        `${sdk.name} cannot parse the card: ${fault.reason}`,
        fault.isSdkLimitation ? 'Give that SDK a card of its own, by its User-Agent.' : fix,
        { sdks: [sdk], isOnlyAdvice: fault.isSdkLimitation },
      ),
    };
  }
  // Some parse any scheme, and then cannot use one of the other version's.
  const unusable = sdk.canUseScheme && findUnreadableScheme(json, sdk.canUseScheme, "is in the other version's form");
  if (unusable)
    findings.add(
      'warning',
      'security-unreadable',
      `${sdk.name} cannot tell how to authenticate: ${unusable.reason}`,
      fix,
      { sdks: [sdk] },
    );
  return { json };
}

async function examineSignatures(
  json: Fields,
  cardUrl: URL,
  findings: Findings,
  trustedKeys: TrustedKeys | undefined,
): Promise<void> {
  const reading = await Promise.resolve()
    .then(() => readCard(json, { baseUrl: cardUrl.href }))
    .catch(() => undefined);
  if (!reading?.card.signatures) return;
  // With no keys to trust, the agent's own at least show whether the card was changed after signing.
  const own = reading.card.signatures.flatMap((signature): TrustedKeys[] => {
    const { jku, jwk } = {
      ...(parseIfJson(Buffer.from(signature.protected, 'base64url')) as Fields),
      ...signature.header,
    } as Fields;
    return isObject(jwk)
      ? [jwk]
      : typeof jku === 'string' && URL.canParse(jku) && new URL(jku).origin === cardUrl.origin
        ? [jku]
        : [];
  });
  const keys = trustedKeys ?? own[0] ?? new URL('/.well-known/jwks.json', cardUrl);
  await verifyCard({ ...reading, json, cardUrl }, keys, NODE_CLIENT_PLATFORM).catch(({ message }: Error) => {
    if (trustedKeys || !message.includes('keys cannot be read'))
      findings.add(
        'error',
        'signature-invalid',
        `The card's signature fails: ${message.replace(/^.*?: /, '')}`,
        'Sign the card after its last change, or remove the signature.',
      );
    else
      findings.add(
        'warning',
        'signature-unverified',
        'The card is signed, but no key was found to verify the signature with',
        'Pass --trust-keys with the JWKS of its signer.',
      );
  });
}
