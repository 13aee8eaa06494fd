import type { StockClient } from '../peers/stock/client.js';
import type { SendOperation } from './recording/run.js';
import type { Finding } from './report.js';

/** What must work through the gateway, for it to be named as a finding's fix. */
export interface GatewayUse {
  /** Default: any SDK. */
  sdks?: readonly StockClient[];
  /** Default: a message. */
  operation?: SendOperation;
  /** The gateway is the only fix that is suggested, since it is much the easiest. */
  isOnlyAdvice?: true;
}

export interface GatewayAdvisor {
  /** What would put a gateway before the agent. */
  command: string;
  helps(use: GatewayUse): boolean;
}

type Entry = Omit<Finding, 'fix'> & { advice: string; gateway: GatewayUse | undefined };

/** Findings with no repeats, gravest first. */
export class Findings {
  readonly #byMessage = new Map<string, Entry>();

  /** Returns the message, which often is a client's problem too. `gateway` is given if that might be a fix. */
  add(severity: Finding['severity'], code: string, message: string, advice: string, gateway?: GatewayUse): string {
    this.#byMessage.set(message, { code, severity, message, advice, gateway });
    return message;
  }

  has(...codes: string[]): boolean {
    return [...this.#byMessage.values()].some(({ code }) => codes.includes(code));
  }

  addCredentialsNeeded(): string {
    this.add(
      'info',
      'credentials-required',
      'The agent wants credentials, so what lies behind them is not checked',
      'Pass them, as in: --header "Authorization: Bearer <token>"',
    );
    return 'it wants credentials';
  }

  /** The findings, and the gateway's command if it is the fix for any. */
  settle(advisor: GatewayAdvisor | undefined): { findings: Finding[]; gateway: string | null } {
    const entries = ['error', 'warning', 'info'].flatMap((wanted) =>
      [...this.#byMessage.values()].filter(({ severity }) => severity === wanted),
    );
    let command: string | null = null;
    const findings = entries.map(({ advice, gateway, ...finding }) => {
      if (!gateway || !advisor?.helps(gateway)) return { ...finding, fix: advice };
      command = advisor.command;
      return { ...finding, fix: gateway.isOnlyAdvice ? `Run: ${command}` : `${advice} Or run: ${command}` };
    });
    return { findings, gateway: command };
  }
}
