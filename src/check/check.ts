import type { Wire } from '../bindings/transport.js';
import { type Discovery, type DiscoveryOptions, discover } from '../client/discovery.js';
import { OriginPolicy } from '../client/origins.js';
import { A2aError, hasCode, isAuthError } from '../model/errors.js';
import { limitsFrom } from '../model/limits.js';
import type { Binding } from '../model/operations.js';
import { BINDING_NAMES } from '../model/operations.js';
import { NODE_CLIENT_PLATFORM } from '../node/client-platform.js';
import { go2StockClient, go03StockClient } from '../peers/go-sdk.js';
import { jsStockClients } from '../peers/js-sdk.js';
import { pythonStockClients } from '../peers/python-sdk.js';
import type { StockClient } from '../peers/stock-client.js';
import { requireVersion, UNSTATED_VERSION, VERSION_IDS } from '../wire/versions.js';
import { judgeAddress } from './addresses.js';
import { examineCards, type SeenCard } from './cards.js';
import { examineEndpoint, lowerFirst, reportCredentialsNeeded } from './endpoints.js';
import { Prober } from './prober.js';
import { type ClientVerdict, Findings, NOT_OFFERED, type Report, type Verdict } from './report.js';
import { SendExaminer } from './sends.js';

const STOCK_CLIENTS = [...jsStockClients, ...pythonStockClients, go03StockClient, go2StockClient];

export interface CheckOptions extends DiscoveryOptions {
  /** Also run real tasks. */
  send?: boolean;
  /** The versions that must be able to connect. Default: all. */
  versions?: readonly string[];
}

/** Finds out which stock clients can discover the agent at `url` and call it. */
export async function check(url: URL, options: CheckOptions = {}): Promise<Report> {
  const findings = new Findings(`a2a-interop gateway ${shellWord(url.href.replace(/\/$/, ''))}`);
  const sdks = STOCK_CLIENTS.filter(({ version }) => options.versions?.includes(version) ?? true);
  const versions = VERSION_IDS.filter((id) => sdks.some(({ version }) => version === id)).reverse();
  const judge = await prepare(url, sdks, options, findings).catch((error) => {
    if (!(error instanceof A2aError)) throw error;
    const isLocked = isAuthError(error);
    const problem = isLocked
      ? reportCredentialsNeeded(findings)
      : findings.add(
          'error',
          hasCode(error, 'INVALID_AGENT_CARD') ? 'card-unusable' : 'unreachable',
          lowerFirst(error),
          'Check the URL, and that the agent is running.',
        );
    return async (): Promise<Verdict> => ({ ok: false, problem });
  });

  const clients: ClientVerdict[] = [];
  for (const version of versions) {
    for (const binding of BINDING_NAMES) {
      const verdicts = [];
      for (const sdk of sdks.filter((each) => each.version === version && each.bindings.includes(binding)))
        verdicts.push({ name: sdk.name, ...(await judge(sdk, binding)) });
      const { ok = false, problem = null } =
        verdicts.find((verdict) => verdict.ok) ??
        verdicts.find((verdict) => verdict.problem !== NOT_OFFERED) ??
        verdicts[0] ??
        {};
      clients.push({ version, binding, ok, problem, sdks: verdicts });
    }
    reportUnoffered(
      clients.filter((client) => client.version === version),
      findings,
    );
  }
  return { clients, findings: findings.list() };
}

/** Reads the cards, and gives the means to judge one SDK on one binding. Each endpoint is probed once. */
async function prepare(url: URL, sdks: StockClient[], options: CheckOptions, findings: Findings) {
  const { headers, timeoutMs = 10_000, trustedKeys } = options;
  const discovery = (await discover(url, { ...options, trustedKeys: undefined }, NODE_CLIENT_PLATFORM)) as Discovery & {
    cardUrl: URL;
  };
  const origins = new OriginPolicy(url, options.allowOrigins);
  const prober = new Prober({
    platform: NODE_CLIENT_PLATFORM,
    limits: limitsFrom(options),
    headers,
    timeoutMs,
    checkOrigin: origins.check,
  });
  if (trustedKeys && !discovery.card.signatures)
    findings.add(
      'error',
      'signature-invalid',
      'The card has no signature',
      'Sign it, as the gateway does with --sign-key.',
    );
  const cards = await examineCards(sdks, discovery, prober, findings, trustedKeys);
  const probed = new Map<string, Verdict>();

  async function probe(wire: Wire): Promise<Verdict> {
    const verdict = await examineEndpoint(wire, prober, findings);
    if (!options.send || verdict.problem) return verdict;
    return new SendExaminer(wire, prober, findings, timeoutMs).examine(discovery.card.capabilities.streaming === true);
  }

  return async (sdk: StockClient, binding: Binding): Promise<Verdict> => {
    const { json, problem } = cards.get(sdk) as SeenCard;
    if (!json) return { ok: false, problem };
    const named = sdk.addressIn(json, binding);
    if (!named) return { ok: false, problem: NOT_OFFERED };
    const address = judgeAddress(named, binding, discovery.cardUrl, origins, findings);
    if ('problem' in address) return { ok: false, problem: address.problem };

    const version = requireVersion(sdk.version);
    const offered = discovery.card.supportedInterfaces.find(
      ({ url, protocolBinding, protocolVersion }) =>
        url === named && protocolBinding === binding && protocolVersion === version.id,
    );
    const key = `${version.id} ${binding} ${address.url}`;
    const verdict = probed.get(key) ?? (await probe({ version, binding, url: address.url, tenant: offered?.tenant }));
    probed.set(key, verdict);
    return verdict;
  };
}

/** The commonest finding of all, and one for each SDK that alone finds nothing to call. */
function reportUnoffered(clients: ClientVerdict[], findings: Findings): void {
  const verdicts = clients.flatMap(({ sdks }) => sdks);
  const names = [...new Set(verdicts.map(({ name }) => name))];
  const lost = names.filter((name) =>
    verdicts.every((verdict) => verdict.name !== name || verdict.problem === NOT_OFFERED),
  );
  const { version = '' } = clients[0] ?? {};
  const lacks =
    version !== UNSTATED_VERSION.id
      ? `no supportedInterfaces for ${version}`
      : 'no url and preferredTransport that they can use';
  const message = `The card has ${lacks}, so these cannot find a ${version} endpoint in it: ${lost.join(', ')}`;
  if (lost.length > 0)
    findings.add(
      lost.length === names.length ? 'error' : 'warning',
      'version-not-offered',
      message,
      `Run: ${findings.gateway}`,
    );
}

/** The command in a fix is there to be pasted. */
function shellWord(text: string): string {
  return /^[\w:/.@%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
