import type { Binding } from '../model/operations.js';

export interface Verdict {
  ok: boolean;
  /** Why not or, with `ok`, what is left unproven. */
  problem: string | null;
}

/** Whether a stock client of a version can discover the agent and call it over a binding. */
export interface ClientVerdict extends Verdict {
  version: string;
  binding: Binding;
  /** The same for each SDK that has the binding. `ok` means that at least one of them can. */
  sdks: (Verdict & { name: string })[];
}

export interface Finding {
  code: string;
  severity: 'error' | 'warning' | 'info';
  message: string;
  fix: string;
}

export interface Report {
  clients: ClientVerdict[];
  findings: Finding[];
}

export const NOT_OFFERED = 'the card does not offer it';

export function passes({ clients, findings }: Report): boolean {
  const canConnect = (version: string) => clients.some((client) => client.version === version && client.ok);
  return clients.every(({ version }) => canConnect(version)) && findings.every(({ severity }) => severity !== 'error');
}

/** Findings with no repeats, gravest first. */
export class Findings {
  readonly #byMessage = new Map<string, Finding>();

  /** `gateway` is the command that would put a gateway before the agent. */
  constructor(readonly gateway: string) {}

  /** Returns the message, which often is a client's problem too. */
  add(severity: Finding['severity'], code: string, message: string, fix: string): string {
    this.#byMessage.set(message, { code, severity, message, fix });
    return message;
  }

  list(): Finding[] {
    return ['error', 'warning', 'info'].flatMap((wanted) =>
      [...this.#byMessage.values()].filter(({ severity }) => severity === wanted),
    );
  }
}

export function summaryOf(report: Report): string {
  const versions = [...new Set(report.clients.map(({ version }) => version))];
  const unable = versions.filter(
    (version) => !report.clients.some((client) => client.version === version && client.ok),
  );
  const wantsCredentials = report.findings.some(({ code }) => code === 'credentials-required');
  if (wantsCredentials && unable.length === versions.length)
    return 'The agent wants credentials even for its card, so nothing could be checked.';
  if (unable.length > 0) return `Clients of ${unable.join(' and ')} cannot connect.`;
  return `Clients of ${versions.join(' and ')} can ${wantsCredentials ? 'reach the agent, which wants credentials' : 'connect'}${passes(report) ? '' : ', but there are errors'}.`;
}
