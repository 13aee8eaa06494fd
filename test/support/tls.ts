import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { scratchFolder } from './cli.ts';

/** The files of a self-signed certificate for 127.0.0.1 and localhost. */
export function certificate() {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const names = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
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
