export * from './entries/client.node.js';
export * from './entries/server.node.js';
export type { GatewayAgent } from './gateway/agent-options.js';
export { type GatewayOptions, gateway, type RunningGateway } from './node/gateway/gateway.js';
export type { SecretOptions } from './node/gateway/secret.js';
export { postgresStore } from './node/stores/postgres.js';
export { sqliteStore } from './node/stores/sqlite.js';
