import { hasOwnPort } from '../bindings/index.js';
import type { Wire } from '../bindings/transport.js';
import { type Discovery, type DiscoveryOptions, discover } from '../client/discovery.js';
import { agentUrlsOf } from '../client/fleet.js';
import { OriginPolicy } from '../client/origins.js';
import type { AgentInterface } from '../model/card.js';
import { fixedHeaders } from '../model/credentials.js';
import { A2aError, hasCode, isAuthError } from '../model/errors.js';
import { CHECK_USER_AGENT } from '../model/headers.js';
import { limitsFrom } from '../model/limits.js';
import type { Binding } from '../model/operations.js';
import { BINDING_NAMES } from '../model/operations.js';
import { shellWord } from '../model/shell.js';
import { NODE_CLIENT_PLATFORM } from '../node/client-platform.js';
import type { StockClient } from '../peers/stock/client.js';
import { STOCK_CLIENTS } from '../peers/stock/index.js';
import { OLDEST_VERSION, requireVersion, UNSTATED_VERSION, VERSION_IDS } from '../wire/versions.js';
import { judgeAddress } from './addresses.js';
import { examineCards, type SeenCard } from './cards.js';
import { Findings } from './findings.js';
import { GatewayTrial } from './gateway-trial.js';
import { Prober } from './prober.js';
import { errorClause } from './probes.js';
import { SEND_OPERATIONS } from './recording/run.js';
import { type ClientVerdict, NOT_OFFERED, type Report, type SdkVerdict } from './report.js';
import { speaksOnly01 } from './version-0-1.js';
import { WireExaminer } from './wires.js';

type FoundAgent = Discovery & { cardUrl: URL };
/** Judges the SDKs of one version that have one binding. */
type Judge = (sdks: StockClient[], binding: Binding) => Promise<Map<StockClient, SdkVerdict>>;

export interface CheckOptions extends DiscoveryOptions {
  /** Also run real tasks. */
  send?: boolean;
  /** The versions that must be able to connect. Default: all. */
  versions?: readonly string[];
  /** Told of each agent, if the URL has a list of agents in place of a card. */
  onListed?(agentUrl: string): void;
}

/** Finds out which stock clients can discover the agent at `url`, call it and read its answer. */
export async function check(url: URL, options: CheckOptions = {}): Promise<Report> {
  let findings = new Findings();
  const sdks = STOCK_CLIENTS.filter(({ version }) => options.versions?.includes(version) ?? true);
  const sent = options.send === true;
  const failAll = async (problem: string): Promise<Report> => {
    const clients = await judgeClients(
      sdks,
      findings,
      async (some) => new Map(some.map((sdk) => [sdk, { ok: false, problem }])),
    );
    return { sent, clients, repairs: [], ...findings.settle(undefined) };
  };

  try {
    const { timeoutMs = 10_000, trustedKeys } = options;
    const headers = { 'user-agent': CHECK_USER_AGENT, ...fixedHeaders(options.headers) };
    const agent = (await discover(url, { ...options, trustedKeys: undefined }, NODE_CLIENT_PLATFORM)) as FoundAgent;
    const origins = new OriginPolicy(url, options.allowOrigins);
    const prober = new Prober({
      platform: NODE_CLIENT_PLATFORM,
      limits: limitsFrom(options),
      headers,
      timeoutMs,
      checkOrigin: origins.check,
    });
    if (await isOfVersion01(agent, origins, prober)) {
      const message = 'The agent speaks A2A 0.1: it has tasks/send, and no send of a later version';
      const advice = `Upgrade the agent to ${VERSION_IDS.join(' or ')}. No current SDK speaks 0.1, and a2a-interop does not either.`;
      return await failAll(findings.add('error', 'version-too-old', message, advice));
    }
    if (trustedKeys && !agent.card.signatures)
      findings.add(
        'error',
        'signature-invalid',
        'The card has no signature',
        'Sign it, as the gateway does with --sign-key.',
      );

    const cards = await examineCards(sdks, url, agent.cardUrl, prober, findings, trustedKeys);
    const operations = SEND_OPERATIONS.filter(
      (operation) => sent && (operation === 'sendMessage' || agent.card.capabilities.streaming),
    );
    const trial = new GatewayTrial(agent, prober);
    const examiner = new WireExaminer(prober, trial, findings, operations);
    const clients = await judgeClients(sdks, findings, judgeByCards(agent, cards, origins, examiner, findings));

    const endpoint = findings.has('inner-address', 'http-behind-tls') ? endpointBesideCard(agent, origins) : undefined;
    await trial.run(url, { ...options, headers, timeoutMs, endpoint }, sdks, operations);
    await examiner.cancelOpenTasks();
    if (prober.rateLimitError) throw prober.rateLimitError;
    const command = gatewayCommand(url, options, endpoint);
    return { sent, clients, repairs: trial.repairs, ...findings.settle({ command, helps: trial.helps }) };
  } catch (error) {
    if (!(error instanceof A2aError)) throw error;
    if (isAuthError(error)) return failAll(findings.addCredentialsNeeded());
    if (error.code === 'RATE_LIMITED') {
      // The other findings would blame the agent for the refusals.
      findings = new Findings();
      const advice = 'Check again later, or as a caller with a higher limit. A check makes many calls at once.';
      return failAll(findings.add('error', 'rate-limited', errorClause(error), advice));
    }
    for (const agentUrl of agentUrlsOf(error)) options.onListed?.(agentUrl);
    const code = hasCode(error, 'INVALID_AGENT_CARD') ? 'card-unusable' : 'unreachable';
    return failAll(findings.add('error', code, errorClause(error), 'Check the URL, and that the agent is running.'));
  }
}

async function judgeClients(sdks: StockClient[], findings: Findings, judge: Judge): Promise<ClientVerdict[]> {
  const clients: ClientVerdict[] = [];
  for (const version of VERSION_IDS.toReversed()) {
    const own = sdks.filter((sdk) => sdk.version === version);
    if (own.length === 0) continue;
    for (const binding of BINDING_NAMES) {
      const able = own.filter(({ bindings }) => bindings.includes(binding));
      const judged = await judge(able, binding);
      const verdicts = able.map((sdk) => ({ name: sdk.name, ...(judged.get(sdk) as SdkVerdict) }));
      const { ok = false, problem = null } =
        verdicts.find((verdict) => verdict.ok) ??
        verdicts.find((verdict) => verdict.problem !== NOT_OFFERED) ??
        verdicts[0] ??
        {};
      clients.push({ version, binding, ok, problem, sdks: verdicts });
    }
    reportUnoffered(
      clients.filter((client) => client.version === version),
      own,
      findings,
    );
  }
  return clients;
}

/** Each SDK goes where its own reading of the card leads. Those that end up at one address are examined together. */
function judgeByCards(
  agent: FoundAgent,
  cards: Map<StockClient, SeenCard>,
  origins: OriginPolicy,
  examiner: WireExaminer,
  findings: Findings,
): Judge {
  function wireFor(sdk: StockClient, binding: Binding): Wire | { problem: string } {
    const { json, problem } = cards.get(sdk) as SeenCard;
    if (!json) return { problem };
    const named = sdk.addressIn(json, binding);
    if (!named) return { problem: NOT_OFFERED };
    const address = judgeAddress(named, binding, agent.cardUrl, origins, findings);
    if ('problem' in address) return address;
    const offered = agent.card.supportedInterfaces.find(
      ({ url, protocolBinding, protocolVersion }) =>
        url === named && protocolBinding === binding && protocolVersion === sdk.version,
    );
    return { version: requireVersion(sdk.version), binding, url: address.url, tenant: offered?.tenant };
  }

  return async (sdks, binding) => {
    const verdicts = new Map<StockClient, SdkVerdict>();
    const byAddress = new Map<string, { wire: Wire; callers: StockClient[] }>();
    for (const sdk of sdks) {
      const wire = wireFor(sdk, binding);
      if ('problem' in wire) verdicts.set(sdk, { ok: false, problem: wire.problem });
      else byAddress.set(wire.url, { wire, callers: [...(byAddress.get(wire.url)?.callers ?? []), sdk] });
    }
    for (const { wire, callers } of byAddress.values())
      for (const [sdk, verdict] of await examiner.examine(wire, callers)) verdicts.set(sdk, verdict);
    return verdicts;
  };
}

async function isOfVersion01({ card, cardUrl }: FoundAgent, origins: OriginPolicy, prober: Prober): Promise<boolean> {
  // 0.1 had one address, and only JSON-RPC.
  const [offered, ...others] = card.supportedInterfaces;
  if (offered?.protocolBinding !== 'JSONRPC' || others.length > 0 || !offered.protocolVersion.startsWith('0.'))
    return false;
  const url = admitted(offered, cardUrl, origins);
  return url !== undefined && speaksOnly01({ version: OLDEST_VERSION, binding: 'JSONRPC', url }, prober);
}

/** For a card whose address the gateway would not call: the same path on the origin that served the card. */
function endpointBesideCard({ card, cardUrl }: FoundAgent, origins: OriginPolicy): string | undefined {
  const offered = card.supportedInterfaces.find(
    ({ protocolBinding, url }) => !hasOwnPort(protocolBinding) && URL.canParse(url),
  );
  return offered && !admitted(offered, cardUrl, origins) ? cardUrl.origin + new URL(offered.url).pathname : undefined;
}

function admitted(offered: AgentInterface, cardUrl: URL, origins: OriginPolicy): string | undefined {
  try {
    return origins.admit(offered, cardUrl, () => {});
  } catch {
    return undefined;
  }
}

/** Reports the SDKs of one version that find no endpoint in the card. */
function reportUnoffered(clients: ClientVerdict[], own: StockClient[], findings: Findings): void {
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
      `Serve ${version} too, and name it in the card.`,
      { sdks: own.filter(({ name }) => lost.includes(name)), isOnlyAdvice: true },
    );
}

function gatewayCommand(url: URL, { allowOrigins = [] }: CheckOptions, endpoint: string | undefined): string {
  const flags = [
    ...allowOrigins.flatMap((origin) => ['--allow-origin', origin]),
    ...(endpoint ? ['--agent-endpoint', endpoint] : []),
  ];
  return ['a2a-interop', 'gateway', url.href.replace(/\/$/, ''), ...flags].map(shellWord).join(' ');
}
