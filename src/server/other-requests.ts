import type { RequestRecord } from '../model/call-record.js';
import type { HeaderMap } from '../model/headers.js';
import { requestIdOf } from '../model/request-id.js';
import { clientAddressOf } from './client-address.js';

/** The record of a request that is no call, such as one for the card. It goes to the log, and to no other observer. */
export function recordOfRequest(
  { headers, remoteAddress }: { headers: HeaderMap; remoteAddress?: string | undefined },
  trustProxy: boolean,
  about?: Pick<RequestRecord, 'agent' | 'operation' | 'binding'>,
): RequestRecord {
  const client = { address: () => clientAddressOf(headers, remoteAddress, trustProxy) };
  return { ...about, headers, client, requestId: requestIdOf(headers), durationMs: 0 };
}
