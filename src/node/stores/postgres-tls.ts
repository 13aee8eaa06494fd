import { readFileSync } from 'node:fs';
import { type ConnectionOptions, checkServerIdentity, type TLSSocket } from 'node:tls';
import type pg from 'pg';

// `sslmode` follows libpq: https://www.postgresql.org/docs/current/libpq-ssl.html#LIBPQ-SSL-PROTECTION
// Unlike libpq, `pg` checks the certificate under `allow`, `prefer` and `require` too. So does this, to be no less
// safe.

const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'sslnegotiation', 'uselibpqcompat'];
const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const NO_TLS = 'The server does not support SSL connections';

type Tls = ConnectionOptions | false;

/** Connects as the URL's `sslmode` says. `config` is the way that worked, for all later connections to keep to. */
export async function connectWithSslMode(
  driver: typeof pg,
  url: string,
  options: pg.ClientConfig,
): Promise<{ client: pg.Client; config: pg.ClientConfig }> {
  const { connectionString, parameters } = splitUrl(url);
  const isSocket = new driver.Client(connectionString).host.startsWith('/');
  const [first = false, second] = isSocket ? [] : choicesOf(parameters);
  const sslnegotiation = parameters.sslnegotiation as pg.ClientConfig['sslnegotiation'];

  async function connect(ssl: Tls) {
    const config = { ...options, connectionString, ssl, sslnegotiation };
    const client = new driver.Client(config).on('error', () => {});
    await client.connect().catch((error) => {
      client.end();
      throw (client.connection.stream as TLSSocket).authorizationError ? untrustedCertificateError(error) : error;
    });
    return { client, config };
  }

  try {
    return await connect(first);
  } catch (error) {
    if (second === undefined || !isWrongChoice(error)) throw error;
    const connected = await connect(second).catch((next) => Promise.reject(next.message === NO_TLS ? error : next));
    if (first && first.rejectUnauthorized !== false)
      process.emitWarning('PostgreSQL takes no TLS, so the connection is not encrypted. sslmode=require forbids this');
    return connected;
  }
}

/** `pg` lets a URL's TLS parameters override its options, so they are taken out. The rest stays as it was written. */
function splitUrl(url: string): { connectionString: string; parameters: Record<string, string | undefined> } {
  const [, base = '', query = ''] = /^([^?]*)\??([^#]*)/.exec(url) ?? [];
  const isOther = (pair: string) => !TLS_PARAMETERS.some((name) => new URLSearchParams(pair).has(name));
  const others = query.split('&').filter(isOther).join('&');
  return {
    connectionString: others ? `${base}?${others}` : base,
    parameters: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** The ways to connect, in the order to try them. */
function choicesOf(parameters: Record<string, string | undefined>): Tls[] {
  const inUrl = parameters.sslmode || impliedMode(parameters);
  const mode = inUrl || process.env.PGSSLMODE;
  if (mode && !MODES.includes(mode)) throw new Error(`sslmode must be one of ${MODES.join(', ')}`);
  if (mode === 'disable') return [false];

  const identity = { cert: readIfNamed(parameters.sslcert), key: readIfNamed(parameters.sslkey) };
  const unchecked = { ...identity, rejectUnauthorized: false };
  if (mode === 'no-verify') return [unchecked];
  // `pg` uses no TLS in these two cases, so an unchecked certificate is no less safe.
  if (!mode || (mode === 'allow' && !inUrl)) return [false, unchecked];

  const root = parameters.sslrootcert || process.env.PGSSLROOTCERT;
  const ca = root === 'system' ? undefined : readIfNamed(root);
  const full = { ...identity, ca };
  // Anyone can get a certificate from a public authority, so without a private one only the name proves anything.
  const anyName = ca ? { ...full, checkServerIdentity: warnOfOtherName() } : full;
  const isLibpq = parameters.uselibpqcompat === 'true' && root !== 'system';
  if (mode === 'prefer' && isLibpq) return [unchecked, false];
  if (mode === 'prefer' || mode === 'allow') return [full, false];
  if (mode === 'require' && isLibpq) return [ca ? anyName : unchecked];
  return [mode === 'verify-ca' ? anyName : full];
}

/** What `pg` makes of a URL that has other TLS parameters and no `sslmode`. */
function impliedMode({ ssl, sslrootcert, sslcert, sslkey, sslnegotiation }: Record<string, string | undefined>) {
  if (sslrootcert || sslcert || sslkey) return 'verify-full';
  if (ssl === '0' || ssl === 'false') return 'disable';
  if (ssl === 'no-verify') return ssl;
  return ssl || sslnegotiation === 'direct' ? 'verify-full' : undefined;
}

function readIfNamed(file: string | undefined): string | undefined {
  return file ? readFileSync(file, 'utf8') : undefined;
}

function warnOfOtherName(): ConnectionOptions['checkServerIdentity'] {
  let hasWarned = false;
  return (host, certificate) => {
    if (hasWarned || !checkServerIdentity(host, certificate)) return undefined;
    hasWarned = true;
    process.emitWarning(`PostgreSQL's certificate is not for ${host}. sslmode=verify-full forbids this`);
    return undefined;
  };
}

/** The server has no TLS, or its pg_hba.conf (28000) or its pooler (08P01) wants the other kind of connection. */
function isWrongChoice(error: unknown): boolean {
  const { message, code } = error as pg.DatabaseError;
  return message === NO_TLS || code === '28000' || code === '08P01';
}

function untrustedCertificateError(cause: Error & { code?: string }): Error {
  const remedy =
    cause.code === 'ERR_TLS_CERT_ALTNAME_INVALID'
      ? 'Connect by a name that it has, or use sslmode=verify-ca with sslrootcert=FILE'
      : 'Name its authority with sslrootcert=FILE, or use sslmode=no-verify to encrypt without checking';
  const message = `PostgreSQL's certificate is not trusted (${cause.message.trim()}). ${remedy}`;
  return Object.assign(new Error(message, { cause }), { code: cause.code });
}
