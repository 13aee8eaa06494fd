import { readFileSync } from 'node:fs';
import type { SecureContext } from 'node:tls';
import type { TlsOptions } from '../../model/credentials.js';
import { BoundedCache } from '../bounded-cache.js';
import { loadTls } from '../sockets.js';
import { type FileFormat, secretFile, type Warn } from './files.js';

const PEM: FileFormat = { pattern: /-----BEGIN [\s\S]+-----END .+-----/, name: 'PEM' };
const NAMES = ['ca', 'cert', 'key'] as const;

/** Gives the same context until a file changes. Connections are pooled by it, so no two identities share one. */
export type SecureContextSource = (warn: Warn) => SecureContext;

const sources = new BoundedCache<SecureContextSource>();

/** Throws for settings that cannot be used. With `keepsSystemCas`, `ca` is trusted as well as those. */
export function secureContextSource(tls: TlsOptions, keepsSystemCas = false): SecureContextSource {
  const given = NAMES.map((name) => {
    const value = tls[name];
    if (!(value instanceof Uint8Array) && value !== undefined && (typeof value !== 'string' || !value))
      throw new TypeError(`tls.${name} must be PEM, or the path of a PEM file`);
    return value instanceof Uint8Array ? Buffer.from(value).toString() : value;
  });
  if (!tls.cert !== !tls.key) throw new TypeError('tls.cert and tls.key go together');
  return sources.get(JSON.stringify([given, keepsSystemCas]), () => watch(given, keepsSystemCas));
}

function watch(given: (string | undefined)[], keepsSystemCas: boolean): SecureContextSource {
  const files = given.map((value, index) =>
    value === undefined || PEM.pattern.test(value) ? undefined : secretFile(`tls.${NAMES[index]}`, value, PEM),
  );
  const read = (warn: Warn, maxAgeMs?: number) =>
    given.map((value, index) => files[index]?.get(warn, maxAgeMs) ?? value);
  let pems = read(undefined, 0);
  let context = createContext(pems, keepsSystemCas);
  return (warn) => {
    if (read(warn).every((pem, index) => pem === pems[index])) return context;
    pems = read(warn, 0);
    try {
      context = createContext(pems, keepsSystemCas);
    } catch (error) {
      // A certificate and its key may be replaced one after the other.
      warn?.(`${(error as Error).message}, so the last good ones are used`);
    }
    return context;
  };
}

function createContext([ca, cert, key]: (string | undefined)[], keepsSystemCas: boolean): SecureContext {
  try {
    // Node passes over a `ca` that it cannot read, and would then trust nobody.
    if (ca) new (process.getBuiltinModule('node:crypto').X509Certificate)(ca);
  } catch {
    throw new TypeError('tls.ca holds no certificate that can be read');
  }
  try {
    return loadTls().createSecureContext({ ca: ca && keepsSystemCas ? [...systemCas(), ca] : ca, cert, key });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new TypeError(`tls.cert and tls.key are not a certificate and its unencrypted key (${code})`);
  }
}

/** What Node trusts by default. https://nodejs.org/api/tls.html#tlsgetcacertificatestype */
function systemCas(): readonly string[] {
  const tls: { rootCertificates: readonly string[]; getCACertificates?(): string[] } = loadTls();
  if (tls.getCACertificates) return tls.getCACertificates();
  try {
    return [...tls.rootCertificates, readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? '', 'utf8')];
  } catch {
    return tls.rootCertificates;
  }
}
