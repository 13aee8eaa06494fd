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
export { all, type Branch, type BranchResults } from '../model/all.js';
export type { Authenticate, AuthenticationRequest, AuthenticationResult } from '../model/caller.js';
export type { DelegateOptions, Delegation, DelegationOutcome } from '../model/delegation.js';
export * from '../model/index.js';
