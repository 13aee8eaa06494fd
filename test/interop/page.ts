import { readFileSync } from 'node:fs';
import { SDKS } from './peers.js';

export const LETTERS = { JSONRPC: 'J', 'HTTP+JSON': 'H', GRPC: 'G' };

/** The table under a heading of a page. */
export function tableUnder(heading, name = 'reference/interoperability.md') {
  const page = readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');
  return page.split(`## ${heading}\n`)[1].match(/(^\|.*\n)+/m)[0];
}

export const table = ([head, ...rows]) =>
  [
    `| ${head.join(' | ')} |`,
    `|${'---|'.repeat(head.length)}`,
    ...rows.map((row) => `| ${row.join(' | ')} |`),
    '',
  ].join('\n');

/** A row for each SDK's client, with `cell(client, agent)` for each of `agents`. */
export async function clientTable(agents, cell) {
  const row = async (client) => [client, ...(await Promise.all(agents.map((agent) => cell(client, agent))))];
  const rows = [];
  for (const client of Object.keys(SDKS)) rows.push(await row(client));
  return table([['Client ↓ Agent →', ...agents], ...rows]);
}
