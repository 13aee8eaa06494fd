export { type Connection, type ConnectOptions, connect } from './client/connect.js';
export type { InterceptedCall, Interceptor, TokenProvider } from './client/interception.js';
export type { Step } from './client/progress.js';
export {
  type Input,
  type Outcome,
  RemoteA2aAgent,
  type RemoteAgentOptions,
  type SendOptions,
} from './client/remote-agent.js';
export type { FrontedAgent } from './gateway/front.js';
export { type GatewayOptions, gateway } from './gateway/gateway.js';
export {
  type Agent,
  type AgentCardInput,
  type AgentOutput,
  artifact,
  authRequired,
  type Content,
  completed,
  failed,
  inputRequired,
  type RunContext,
  rejected,
  reply,
  working,
} from './model/agent.js';
export * from './model/index.js';
export { type AdkOptions, fromAdk } from './runtime/adapters/adk.js';
export { fromAiSdk } from './runtime/adapters/ai-sdk.js';
export { type MemoryStoreOptions, memoryStore } from './runtime/stores/memory.js';
export { postgresStore } from './runtime/stores/postgres.js';
export { sqliteStore } from './runtime/stores/sqlite.js';
export type { TaskStore } from './runtime/stores/store.js';
export { type HostedAgent, type HostOptions, toA2a } from './runtime/to-a2a.js';
export {
  type Authenticate,
  type AuthenticationRequest,
  anyAuth,
  apiKeyAuth,
  type JwtOptions,
  jwtAuth,
} from './server/authentication.js';
export type { Listening, ListenOptions } from './server/listen.js';
