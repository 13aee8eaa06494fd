import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { scratchFolder } from './cli.ts';

/** The files of a self-signed certificate. */
export function certificate(altNames = 'DNS:localhost,IP:127.0.0.1') {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const names = ['-subj', '/CN=localhost', '-addext', `subjectAltName=${altNames}`];
  execFileSync(
    'openssl',
    [
      'req',
      '-x509',
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:P-256',
      '-nodes',
      '-days',
      '2',
      '-out',
      cert,
      '-keyout',
      key,
      ...names,
    ],
    { stdio: 'ignore' },
  );
  return { cert, key };
}
