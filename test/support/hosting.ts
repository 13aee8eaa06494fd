import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { connect, memoryStore, postgresStore, sqliteStore, toA2a } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { scratchFolder } from './cli.ts';
import { message10, quiet } from './http.ts';
import { closing } from './mock-agent.ts';

/** A server on which tests may make databases. Without it, the PostgreSQL tests are skipped. */
export const POSTGRES_URL = process.env.TEST_POSTGRES_URL;
/** That server's `pg_ctl`, if tests may also restart and reconfigure it. */
export const POSTGRES_CONTROL = process.env.TEST_POSTGRES_CONTROL;

export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

export async function scratchDatabase() {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await sql(POSTGRES_URL, `CREATE DATABASE ${name}`);
  onTestFinished(() => sql(POSTGRES_URL, `DROP DATABASE ${name} WITH (FORCE)`));
  return new URL(name, POSTGRES_URL).href;
}

export const STORES = [
  { name: 'memory', open: async () => memoryStore() },
  { name: 'SQLite', open: async () => sqliteStore(join(scratchFolder(), 'tasks.db')) },
  { name: 'PostgreSQL', open: async () => postgresStore(await scratchDatabase()), skip: !POSTGRES_URL },
];

/** Hosts `run` until the test ends. `remote` is a 1.0 connection to it. */
export async function host(run, { card, extendedCard, ...options } = {}) {
  const agent =
    typeof run === 'function' ? { card: { name: 'Test', description: 'Tests', ...card }, run, extendedCard } : run;
  const hosted = closing(toA2a(agent, { log: quiet, ...options }));
  const { url } = await hosted.listen(0);
  return { url, hosted, remote: await connect(url) };
}

export const ask = (text, fields, configuration) => ({ message: message10(text, fields), configuration });
export const NO_WAIT = { returnImmediately: true };
export const answerOf = (task) => task.artifacts?.flatMap(({ parts }) => parts.map(({ text }) => text)).join('');
export const numbers = (count) => Array.from({ length: count }, (_, number) => `${number} `).join('');
export const aborted = (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve));

/** The text that a stream's Task and chunks add up to. */
export function streamedText(events) {
  return events
    .map(({ task, artifactUpdate }) => (task ? answerOf(task) : artifactUpdate?.artifact.parts[0].text) ?? '')
    .join('');
}

/** A webhook that records what it takes. `respond` gives the status of each attempt. */
export async function webhook(respond = () => 200) {
  const posts = [];
  let attempts = 0;
  const server = await listen(async (request, response) => {
    const body = JSON.parse(await readText(request));
    const status = await respond(attempts++, response);
    if (status === 200) posts.push({ body, headers: request.headers, url: request.url });
    response.writeHead(status).end();
  });
  const states = () => posts.map(({ body }) => (body.task ?? body.statusUpdate ?? body).status?.state ?? 'chunk');
  return closing({ ...server, posts, states, attempts: () => attempts });
}
