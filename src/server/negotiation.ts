import { header, items, VERSION_HEADER } from '../bindings/headers.js';
import type { HeaderMap } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import { findVersion, requireVersion, UNSTATED_VERSION } from '../wire/versions.js';

/** The version that a request states, in its header or else its query. Empty counts as none. */
export function statedVersion(headers: HeaderMap, query: string): string | undefined {
  const inHeader = header(headers, VERSION_HEADER)?.trim();
  // A proxy may repeat the header.
  if (inHeader) return inHeader.includes(',') ? items(inHeader).join(', ') || undefined : inHeader;
  if (!query) return undefined;
  return (
    [...new URLSearchParams(query)].find(([name]) => name.toLowerCase() === VERSION_HEADER)?.[1].trim() || undefined
  );
}

/**
 * The version to answer in. A method name or route states a version by itself, since proxies do strip the header.
 * It throws rather than answer in another version than was asked for.
 */
export function negotiate(
  stated: string | undefined,
  implied: ProtocolVersion | undefined,
  served: readonly ProtocolVersion[],
): ProtocolVersion {
  return requireVersion(stated ?? (implied ?? UNSTATED_VERSION).id, served);
}

/** The version in which to word an error, when `negotiate` has not run or has refused. */
export function nearestVersion(stated: string | undefined, implied: ProtocolVersion | undefined): ProtocolVersion {
  return (stated === undefined ? undefined : findVersion(stated)) ?? implied ?? UNSTATED_VERSION;
}
