// What the gateway may use of the client.
export { type ConnectOptions, openWires } from './connect.js';
export { type CardSource, type Discovery, discover, verifyDiscovery } from './discovery.js';
export { needsStreamToCancel, repairedAgent } from './remote.js';
export { WireSet, wasNotUnderstood } from './wire-set.js';
