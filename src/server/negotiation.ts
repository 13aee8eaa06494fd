import type { HeaderMap } from '../model/headers.js';
import { getHeader, splitList, VERSION_HEADER } from '../model/headers.js';
import { errorFormFor } from '../peers/callers.js';
import type { CallerClues, ErrorForm } from '../peers/peer.js';
import type { Codec } from '../wire/codec.js';
import type { ProtocolVersion } from '../wire/version.js';
import { findVersion, requireVersion, UNSTATED_VERSION } from '../wire/versions.js';

/**
 * The version that a request states, in its header or else its query. Empty counts as none.
 * https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#36-versioning
 */
export function readStatedVersion(headers: HeaderMap, query: string): string | undefined {
  const inHeader = getHeader(headers, VERSION_HEADER)?.trim();
  // A proxy may repeat the header.
  if (inHeader) return inHeader.includes(',') ? splitList(inHeader).join(', ') || undefined : inHeader;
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

export function callerCluesOf(headers: HeaderMap, query: string): CallerClues {
  return { userAgent: getHeader(headers, 'user-agent') ?? '', statedVersion: readStatedVersion(headers, query) };
}

/** The form in which this caller needs errors, if the dialect leaves that to each SDK. */
export function errorFormOf(codec: Codec, headers: HeaderMap): ErrorForm | undefined {
  return codec.variesByPeer && errorFormFor(callerCluesOf(headers, ''));
}
