import type { CallObserver, CallRecord } from '../../model/call-record.js';
import type { ServedAgent } from '../served-agent.js';
import { AgentHealth, type HealthReport } from './agent-health.js';

/** The health of a server's agents, by their paths. It does no work between calls unless it is asked. */
export class Health implements CallObserver {
  readonly #agents = new Map<string, AgentHealth>();

  callEnded({ agent, agentOutcome, operation, caller, client, error }: CallRecord): void {
    if (!agentOutcome) return;
    const who = caller?.id ?? client.address();
    const isMessage = operation === 'sendMessage' || operation === 'sendStreamingMessage';
    if (agentOutcome === 'answered') this.#of(agent).noteSuccess(who);
    else if (error) this.#of(agent).noteFailure(who, error, isMessage);
  }

  report({ path, agent }: { path: string; agent: ServedAgent }): Promise<HealthReport> {
    return this.#of(path).report(agent);
  }

  #of(path: string): AgentHealth {
    let health = this.#agents.get(path);
    if (!health) {
      health = new AgentHealth();
      this.#agents.set(path, health);
    }
    return health;
  }
}
