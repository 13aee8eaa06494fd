// Two servers in one process, of which the second has logs and metrics. With an agent's URL they are gateways.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { gateway, toA2a } from '../../dist/index.js';
import echo from './echo.js';

const [agentUrl] = process.argv.slice(2);
const start = (level, admin) => {
  const log = pino({ level }, process.stderr);
  return agentUrl ? gateway(agentUrl, { port: 0, log, ...admin }) : toA2a(echo, { log }).listen({ port: 0, ...admin });
};
const plain = await start('silent');
const observed = await start('info', { adminPort: 0, usageFolder: mkdtempSync(join(tmpdir(), 'usage-')) });
console.log(`${plain.url} ${observed.url}`);
