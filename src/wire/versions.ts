import { A2aError } from '../model/errors.js';
import { majorMinor } from '../model/version-number.js';
import { errorInfo } from './error-details.js';
import { v0_3, v0_3Spellings } from './v0_3/index.js';
import { createV1_0 } from './v1_0/index.js';
import type { ProtocolVersion } from './version.js';

/** The version whose JSON is the model. */
export const MODEL_VERSION: ProtocolVersion = createV1_0(v0_3Spellings);

/** The versions that this package speaks, newest first. */
export const VERSIONS: readonly [ProtocolVersion, ...ProtocolVersion[]] = [MODEL_VERSION, v0_3];

/** The version of a request that states none. */
export const UNSTATED_VERSION: ProtocolVersion = v0_3;

/** The next to be retired. */
export const OLDEST_VERSION = VERSIONS.at(-1) as ProtocolVersion;

export const VERSION_IDS = VERSIONS.map(({ id }) => id);

export function findVersion(stated: string, among: readonly ProtocolVersion[] = VERSIONS): ProtocolVersion | undefined {
  return among.find(({ id }) => id === stated) ?? among.find(({ id }) => id === majorMinor(stated));
}

/** The version in which to call an agent that offers a later minor one. From 1.0 on, those only add to it. */
export function findEarlierMinor(offered: string): ProtocolVersion | undefined {
  const [, major] = /^([1-9]\d*\.)\d+$/.exec(majorMinor(offered)) ?? [];
  return major ? VERSIONS.find(({ id }) => id.startsWith(major)) : undefined;
}

export function requireVersion(stated: string, among: readonly ProtocolVersion[] = VERSIONS): ProtocolVersion {
  const version = findVersion(stated, among);
  if (version) return version;
  const supportedVersions = among.map(({ id }) => id).join(', ');
  throw new A2aError(
    'VERSION_NOT_SUPPORTED',
    `A2A version ${stated.slice(0, 40)} is not supported. Supported versions: ${supportedVersions}`,
    {
      details: [{ ...errorInfo('VERSION_NOT_SUPPORTED'), metadata: { supportedVersions } }],
    },
  );
}
