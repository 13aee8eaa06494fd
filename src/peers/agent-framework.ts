import type { Peer } from './peer.js';

/**
 * Microsoft Agent Framework, as a client. It joins the text of every update, whatever `append` says.
 * https://github.com/microsoft/agent-framework/blob/main/python/packages/a2a/agent_framework_a2a/_agent.py
 */
export const agentFramework: Peer = {
  chunkReading: ({ userAgent }) => (userAgent.includes('agent-framework') ? 'joins-all' : undefined),
};
