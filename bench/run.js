// Usage: npm run bench [-- suite ...]. QUICK=1 shortens the warm-ups, and PROFILE=dir saves CPU profiles.
// In `gateway`, ROWS and SUBJECTS pick by parts of names, CALLER picks the caller's version, and ROUNDS sets how many:
//   QUICK=1 ROWS='send|burst' SUBJECTS='go|bytes' CALLER=0.3 npm run bench -- gateway
// `operations` takes the same, with PART in place of CALLER. There, SUBJECTS picks only among the stores and the shim:
//   PART=hosting ROWS=grpc SUBJECTS=none npm run bench -- operations
import { cpus } from 'node:os';

// `soak` and `chaos` take ten minutes each, and run only when named. `chaos` takes SEED and MINUTES.
const SUITES = [
  'gateway',
  'hosting',
  'observability',
  'stores',
  'conversations',
  'task-index',
  'client',
  'shim',
  'operations',
  'inputs',
  'load',
  'startup',
  'notary',
];
const asked = process.argv.slice(2);

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of asked.length > 0 ? asked : SUITES) await (await import(`./suites/${name}.js`)).default();
process.exit(0);
