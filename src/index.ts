export { type Connection, type ConnectOptions, connect } from './client/connect.js';
export { type GatewayOptions, gateway } from './gateway/gateway.js';
export * from './model/index.js';
export type { Listening } from './server/listen.js';
