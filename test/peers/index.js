import * as agent03 from './agent-0.3.js';
import * as agent10 from './agent-1.0.js';
import * as client03 from './client-0.3.js';
import * as client10 from './client-1.0.js';

export const HTTP_WIRES = ['0.3', '1.0'].flatMap((version) =>
  ['JSONRPC', 'HTTP+JSON'].map((binding) => ({ version, binding })),
);

export const WIRES = [...HTTP_WIRES, { version: '0.3', binding: 'GRPC' }, { version: '1.0', binding: 'GRPC' }];

export function startStockAgent({ version, ...options }) {
  return (version === '0.3' ? agent03 : agent10).startAgent(options);
}

export function stockClient(url, { version, binding }, headers) {
  return (version === '0.3' ? client03 : client10).stockClient(url, binding, headers && { serviceParameters: headers });
}
