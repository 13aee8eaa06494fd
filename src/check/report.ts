import type { Binding } from '../model/operations.js';

export interface Verdict {
  ok: boolean;
  /** Why it fails or, if `ok`, what could not be checked. */
  problem: string | null;
}

export interface SdkVerdict extends Verdict {
  /** Whether it gets the whole answer to a message, and of a stream. Each is absent if it was not tried. */
  send?: boolean;
  stream?: boolean;
}

/** Whether a stock client of a version can discover the agent and call it over a binding. */
export interface ClientVerdict extends Verdict {
  version: string;
  binding: Binding;
  /** The same for each SDK that has the binding. `ok` means that at least one of them can. */
  sdks: (SdkVerdict & { name: string })[];
}

export interface Finding {
  code: string;
  severity: 'error' | 'warning' | 'info';
  message: string;
  fix: string;
}

export interface GatewayRepair {
  code: string;
  message: string;
}

export interface Report {
  /** Whether messages were to be sent. */
  sent: boolean;
  clients: ClientVerdict[];
  findings: Finding[];
  /** What the gateway would repair in the answers that were seen. */
  repairs: GatewayRepair[];
  /** The command that starts the gateway, if that is the fix for any finding. */
  gateway: string | null;
}

/** A report on each agent that a fleet's root lists. */
export interface FleetReport {
  ok: boolean;
  agents: (Report & { url: string; ok: boolean })[];
}

export function fleetSummaryOf({ agents }: FleetReport): string {
  const failed = agents.filter(({ ok }) => !ok).length;
  const all = `${agents.length} ${agents.length === 1 ? 'agent' : 'agents'}`;
  return failed > 0 ? `${failed} of ${all} failed.` : `${agents.length} of ${all} passed.`;
}

export const NOT_OFFERED = 'the card does not offer it';

export function passes({ clients, findings }: Report): boolean {
  const canConnect = (version: string) => clients.some((client) => client.version === version && client.ok);
  return clients.every(({ version }) => canConnect(version)) && findings.every(({ severity }) => severity !== 'error');
}

export interface Cell {
  text: string;
  tone: 'good' | 'mixed' | 'bad' | 'quiet';
}

/** A row for each SDK, with a cell for each binding of its version. */
export function rowsOf({ clients }: Report): { version: string; name: string; cells: Cell[] }[] {
  const rows = new Map(clients.flatMap(({ version, sdks }) => sdks.map(({ name }) => [name, version] as const)));
  return [...rows].map(([name, version]) => ({
    version,
    name,
    cells: clients
      .filter((client) => client.version === version)
      .map(({ sdks }) => cellOf(sdks.find((sdk) => sdk.name === name))),
  }));
}

function cellOf(verdict: SdkVerdict | undefined): Cell {
  if (!verdict) return { text: '-', tone: 'quiet' };
  const { ok, problem, send, stream } = verdict;
  if (problem === NOT_OFFERED) return { text: 'not offered', tone: 'quiet' };
  if (ok) return { text: send ? 'yes' : 'connects', tone: problem ? 'mixed' : 'good' };
  return send || stream ? { text: send ? 'send only' : 'stream only', tone: 'mixed' } : { text: 'no', tone: 'bad' };
}

/** Each problem that no finding states. */
export function notesOf({ clients, findings }: Report): string[] {
  const notes = clients.flatMap(({ version, binding, sdks }) =>
    sdks
      .filter(({ problem }) => problem && problem !== NOT_OFFERED && !/credentials/.test(problem))
      .filter(({ problem }) => !findings.some(({ message }) => message === problem))
      .map(({ problem }) => `${version} ${binding}: ${problem}`),
  );
  return [...new Set(notes)];
}

export function summaryOf(report: Report): string {
  const { clients, findings } = report;
  const versions = [...new Set(clients.map(({ version }) => version))];
  const verdictsOf = (version: string) =>
    clients.filter((client) => client.version === version).flatMap(({ sdks }) => sdks);
  const unable = versions.filter((version) => !verdictsOf(version).some(({ ok }) => ok));
  const wantsCredentials = findings.some(({ code }) => code === 'credentials-required');
  const isCardLocked = wantsCredentials && clients.every(({ ok, problem }) => !ok && /credentials/.test(problem ?? ''));
  if (isCardLocked) return 'The agent wants credentials even for its card, so nothing could be checked.';
  if (findings.some(({ code }) => code === 'rate-limited')) return "The server's rate limit cut the check short.";

  const clientsOf = (which: string[], what: string) =>
    which.length > 0 ? [`Clients of ${which.join(' and ')} ${what}.`] : [];
  const unanswered = unable.filter((version) => verdictsOf(version).some(({ send }) => send !== undefined));
  const able = `can ${wantsCredentials ? 'reach the agent, which wants credentials' : 'connect'}`;
  return [
    ...clientsOf(
      unable.filter((version) => !unanswered.includes(version)),
      'cannot connect',
    ),
    ...clientsOf(unanswered, 'do not get the whole answer'),
    ...clientsOf(unable.length > 0 ? [] : versions, passes(report) ? able : `${able}, but there are errors`),
    ...(report.sent ? [] : ['No message was sent: add --send to check the answers too.']),
  ].join(' ');
}
