// What both a2a-interop/client and a2a-interop/server export.
export type {
  Agent,
  AgentCardInput,
  AgentOutput,
  Content,
  HistoryOptions,
  MessageInput,
  ReturnedOutput,
  RunContext,
  RunResult,
} from '../model/agent.js';
export type { Authenticate, AuthenticationRequest, AuthenticationResult } from '../model/caller.js';
export * from '../model/index.js';
