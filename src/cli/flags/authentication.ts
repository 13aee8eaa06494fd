import type { Command } from 'commander';
import type { Authenticate } from '../../model/caller.js';
import { sha256 } from '../../model/hash.js';
import { requireAuthenticationOrConsent } from '../../node/exposure.js';
import { jwtAuth } from '../../node/jwt-auth.js';
import { anyAuth, apiKeyAuth } from '../../server/authenticators.js';
import { asUsage, flag, UsageError } from './parsers.js';

export interface AuthenticationFlags {
  jwksUrl?: string;
  issuer?: string;
  audience?: string;
  allowAnonymous?: boolean;
}

export function addAuthenticationFlags(command: Command): Command {
  return command
    .addOption(flag('--jwks-url <url>', 'take bearer JWTs signed by these keys; API keys go in A2A_INTEROP_API_KEYS'))
    .addOption(flag('--issuer <iss>', 'the issuer that a JWT must name'))
    .addOption(flag('--audience <aud>', 'the audience that a JWT must name'))
    .addOption(flag('--allow-anonymous', 'listen beyond loopback with no authentication'));
}

/** Keys come from the environment alone, since a command line is visible to other users. */
export function authenticationFrom({ jwksUrl, issuer, audience }: AuthenticationFlags): Authenticate | undefined {
  const keys = process.env.A2A_INTEROP_API_KEYS;
  if ((jwksUrl || issuer || audience) && !(jwksUrl && issuer && audience))
    throw new UsageError('--jwks-url, --issuer and --audience go together');
  return asUsage(() => {
    const byKey = keys === undefined ? undefined : apiKeyAuth(parseKeys(keys));
    const byToken = jwksUrl && issuer && audience ? jwtAuth({ jwksUrl, issuer, audience }) : undefined;
    return byKey && byToken ? anyAuth(byKey, byToken) : (byKey ?? byToken);
  });
}

export function requireProtection(
  { host, allowAnonymous }: AuthenticationFlags & { host?: string },
  isAuthenticated: boolean,
): void {
  asUsage(() => requireAuthenticationOrConsent(host, isAuthenticated || allowAnonymous === true));
}

/** `alice:key1,bob:key2`. A key with no name is a caller of its own. */
function parseKeys(list: string): Record<string, string[]> {
  const keys = new Map<string, string[]>();
  for (const entry of list
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean)) {
    const [, id = `key-${sha256(entry).slice(0, 12)}`, key = entry] = /^([^:]+?)\s*:\s*(.*)$/.exec(entry) ?? [];
    keys.set(id, [...(keys.get(id) ?? []), key]);
  }
  return Object.fromEntries(keys);
}
