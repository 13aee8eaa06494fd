import type { Peer } from './peer.js';

/**
 * Microsoft Agent Framework, as a client. Each chunk, a running Task's status message and the final status message
 * become updates, whose `text` its users join as they come. Only its final response heeds `append`.
 * https://github.com/microsoft/agent-framework/blob/main/python/packages/a2a/agent_framework_a2a/_agent.py
 */
export const agentFramework: Peer = {
  chunkReading: ({ userAgent }) => (userAgent.includes('agent-framework') ? 'joins-all' : undefined),
};
