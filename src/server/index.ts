// What the runtime, the gateway and the shim may use of the server.

export { declaresSecurity, describeSecurity, withoutMutualTls } from './cards/security.js';
export type { WebhookOutcome } from './counters.js';
export { FailedTasks } from './health/failed-tasks.js';
export { isFault } from './health/reasons.js';
export { FetchExchange } from './http/fetch.js';
export { asMountPath, RELAY_PATH } from './http/paths.js';
export { Router } from './http/router.js';
export type { ServerPlatform } from './platform.js';
export { AgentReporter, type TaskFailure, TurnReport } from './reporter.js';
export type { AgentDescription, RelayedPost, ServedAgent, ServedCard } from './served-agent.js';
export { resolveSettings, type ServerOptions, type ServerSettings } from './settings.js';
