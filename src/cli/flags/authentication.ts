import type { Command } from 'commander';
import type { Authenticate } from '../../model/caller.js';
import { sha256 } from '../../model/hash.js';
import { requireAuthenticationOrConsent } from '../../node/exposure.js';
import { jwtAuth } from '../../node/jwt-auth.js';
import { anyAuth, apiKeyAuth, type JwtOptions } from '../../server/authenticators.js';
import { readTextFile } from '../text-file.js';
import { UsageError, withUsageErrors } from '../usage-error.js';
import { flag } from './parsers.js';

export interface AuthenticationFlags {
  apiKeysFile?: string;
  jwksUrl?: string;
  issuer?: string;
  audience?: string;
  allowAnonymous?: boolean;
}

export function addAuthenticationFlags(command: Command): Command {
  return command
    .addOption(
      flag(
        '--api-keys-file <file>',
        'accept the API keys in this file (one name:key per line), and any in A2A_INTEROP_API_KEYS',
      ),
    )
    .addOption(flag('--jwks-url <url>', 'accept bearer JWTs signed by the keys at this URL'))
    .addOption(flag('--issuer <iss>', 'the issuer that a JWT must name'))
    .addOption(flag('--audience <aud>', 'the audience that a JWT must name'))
    .addOption(flag('--allow-anonymous', 'allow a non-loopback --host without authentication'));
}

/** So that a reload does not forget the issuer's keys, which may be down just then. */
let latestJwtAuth: { settings: string; authenticate: Authenticate } | undefined;

function sharedJwtAuth(options: JwtOptions): Authenticate {
  const settings = JSON.stringify(options);
  if (latestJwtAuth?.settings !== settings) latestJwtAuth = { settings, authenticate: jwtAuth(options) };
  return latestJwtAuth.authenticate;
}

/** Keys come from the environment or a file, since a command line is visible to other users. */
export function authenticationFrom({
  apiKeysFile,
  jwksUrl,
  issuer,
  audience,
}: AuthenticationFlags): Authenticate | undefined {
  const lists = [process.env.A2A_INTEROP_API_KEYS, apiKeysFile && readKeysFile(apiKeysFile)].filter(
    (list) => list !== undefined,
  );
  if ((jwksUrl || issuer || audience) && !(jwksUrl && issuer && audience))
    throw new UsageError('--jwks-url, --issuer and --audience go together');
  return withUsageErrors(() => {
    const byKey = lists.length === 0 ? undefined : apiKeyAuth(parseKeys(lists.join('\n')));
    const byToken = jwksUrl && issuer && audience ? sharedJwtAuth({ jwksUrl, issuer, audience }) : undefined;
    return byKey && byToken ? anyAuth(byKey, byToken) : (byKey ?? byToken);
  });
}

export function requireProtection(
  { host, allowAnonymous }: AuthenticationFlags & { host?: string },
  isAuthenticated: boolean,
): void {
  withUsageErrors(() => requireAuthenticationOrConsent(host, isAuthenticated || allowAnonymous === true));
}

/** Each line must name its caller, so that a heading or a stray word cannot become a key. No error quotes a line. */
function readKeysFile(file: string): string {
  const lines = readTextFile(file)
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim());
  const isEntry = (entry: string) => /^[^:\s"'`][^:]*:\s*(?!["'])[!-~]+$/.test(entry.trim());
  const wrong = lines.findIndex((line) => !line.split(',').filter(Boolean).every(isEntry));
  if (wrong !== -1)
    throw new UsageError(`${file}, line ${wrong + 1}: it must be name:key, with no quotes, and no space in the key`);
  if (!lines.some(Boolean)) throw new UsageError(`${file} has no keys`);
  return lines.join('\n');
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
