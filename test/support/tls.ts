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

/** A certificate authority of the test's own. `issue` gives the files of a certificate that it has signed. */
export function authority(folder, name = 'ca') {
  const create = (subject, ...more) => {
    const [cert, key] = [join(folder, `${subject}.pem`), join(folder, `${subject}.key`)];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    execFileSync('openssl', [...request, '-out', cert, '-keyout', key, '-subj', `/CN=${subject}`, ...more], {
      stdio: 'ignore',
    });
    return { cert, key };
  };
  const own = create(name);
  const names = 'subjectAltName=DNS:agent.test,DNS:hook.test,DNS:tokens.test,IP:127.0.0.1';
  return { ca: own.cert, issue: (subject) => create(subject, '-CA', own.cert, '-CAkey', own.key, '-addext', names) };
}
