import type { CallRecord } from '../../model/call-record.js';
import type { ErrorCode } from '../../model/errors.js';
import { CHECK_USER_AGENT, getHeader, PROBE_USER_AGENT } from '../../model/headers.js';

/** A caller that is refused loses nothing when a version is retired. */
const REFUSALS: readonly ErrorCode[] = ['UNAUTHENTICATED', 'PERMISSION_DENIED'];
/** What agents say of a method that they do not have. */
const NO_SUCH_METHOD: readonly ErrorCode[] = [
  'METHOD_NOT_FOUND',
  'INVALID_REQUEST',
  'UNSUPPORTED_OPERATION',
  'VERSION_NOT_SUPPORTED',
  'RATE_LIMITED',
];

/** False for our own `check` and probes, and for an address that is opened in a browser. A web app's call is true. */
export function isFromClient({ headers }: CallRecord): boolean {
  const userAgent = getHeader(headers, 'user-agent') ?? '';
  if (userAgent === CHECK_USER_AGENT || userAgent === PROBE_USER_AGENT) return false;
  if (!userAgent.startsWith('Mozilla/')) return true;
  // Browsers send `Sec-Fetch-Dest` only to secure origins: https://www.w3.org/TR/fetch-metadata/#fetch-integration
  const destination = getHeader(headers, 'sec-fetch-dest');
  return destination ? destination === 'empty' : !/^(text\/html|image\/)/.test(getHeader(headers, 'accept') ?? '');
}

/** Whether the call shows that somebody depends on its version. A scanner's guess at a method does not. */
export function dependsOnVersion(record: CallRecord): boolean {
  const { operation, version, error } = record;
  if (!operation || version === 'other') return false;
  if (error && REFUSALS.includes(error.code)) return false;
  if (error && operation === 'extensionMethod' && NO_SUCH_METHOD.includes(error.code)) return false;
  return isFromClient(record);
}
