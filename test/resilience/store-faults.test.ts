import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Libsql from 'libsql';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sqliteStore } from '../../src/index.ts';
import { startProxy } from '../chaos/proxy.js';
import { CLI, ROOT, scratchFolder, startProcess } from '../support/cli.ts';
import { ask, host, POSTGRES_URL, scratchDatabase, sql } from '../support/hosting.ts';
import { http, rpc, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { startCapped, UNRULY } from './servers.ts';

const readiness = async ({ url }) => (await http(`${url}/readyz`)).status;
const scratchFile = () => join(scratchFolder(), 'tasks.db');

/** Takes the write lock, and gives the means to free it. */
function lock(file) {
  const connection = closing(new Libsql(file));
  connection.exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
  return () => connection.exec('ROLLBACK');
}

describe('SQLite', () => {
  test("under another process's lock, reads go on, /readyz fails, and a write waits", async () => {
    const file = scratchFile();
    const server = await startCapped(['serve', UNRULY, '--store', `sqlite:${file}`]);
    const { id } = (await server.send('hi')).json.result.task;
    const unlock = lock(file);
    const sending = server.send('hi');
    await sleep(200);
    expect(await server.stateOf(id)).toBe('TASK_STATE_COMPLETED');
    expect(await readiness(server)).toBe(503);
    unlock();
    expect((await sending).json.result.task.status.state).toBe('TASK_STATE_COMPLETED');
    await expect.poll(() => readiness(server)).toBe(200);
  });

  test('a store waits for the lock to open, and gives up on a write, without holding up its process', async () => {
    const file = scratchFile();
    await closing(sqliteStore(file)).load('none');
    let unlock = lock(file);
    const store = closing(sqliteStore(file));
    // Only an event loop that is running can free the lock.
    await Promise.all([store.load('none'), sleep(200).then(unlock)]);

    unlock = lock(file);
    await expect(store.delete('none')).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
    unlock();
    await store.delete('none');
  });

  test('a file that cannot be read does not end the program that hosts an agent', async () => {
    const file = scratchFile();
    const program = `
      import { sqliteStore, toA2a } from './dist/index.js';
      import agent from './test/fixtures/unruly.js';
      console.log((await toA2a(agent, { store: sqliteStore(process.argv[1]) }).listen(0)).url);`;
    const server = startProcess(process.execPath, ['--input-type=module', '-e', program, file], { cwd: ROOT });
    const [url] = await server.printed(/http:\S+(?=\n)/);
    expect(await readiness({ url })).toBe(200);
    // Damage to the log and its index makes SQLite read the file's header again.
    for (const path of [`${file}-wal`, file, `${file}-shm`]) writeFileSync(path, randomBytes(96), { flag: 'r+' });
    await sleep(1100);
    expect((await http(`${url}/healthz`)).status).toBe(200);
    expect(await readiness({ url })).toBe(503);
  });

  test('/readyz fails when the disk is too full for a task', async () => {
    // A limit on file size stands for a full disk.
    const command = [process.execPath, CLI, 'serve', UNRULY, '--store', `sqlite:${scratchFile()}`, '--port', '0'];
    const server = startProcess('bash', ['-c', 'ulimit -f 600; exec "$@"', '-', ...command]);
    const [url] = await server.printed(/http:\S+(?=\n)/);
    expect(await readiness({ url })).toBe(200);
    const { json } = await rpc(url, 'SendMessage', ask(`hi ${'x '.repeat(300_000)}`), V1);
    expect(json.error.message).toMatch('task store');
    await sleep(1100);
    expect(await readiness({ url })).toBe(503);
  });

  test('a store is written for /readyz only when asked, and keeps nothing of it', async () => {
    const file = scratchFile();
    const server = await host(() => 'done', { store: sqliteStore(file) });
    const reader = closing(new Libsql(file));
    const version = () => reader.prepare('PRAGMA data_version').all();
    expect(await readiness(server)).toBe(200);
    const probed = version();
    expect(await readiness(server)).toBe(200);
    await sleep(1500);
    expect(version()).toEqual(probed);
    expect(reader.prepare('SELECT id FROM a2a_tasks').all()).toEqual([]);
  });
});

test.runIf(POSTGRES_URL)('/readyz fails while PostgreSQL is down, read-only or locked', async () => {
  const database = await scratchDatabase();
  const proxy = await startProxy(database);
  onTestFinished(proxy.close);
  const agent = await host(() => 'done');
  const servers = await Promise.all([
    startCapped(['serve', UNRULY, '--store', proxy.url]),
    startCapped(['gateway', agent.url, '--store', proxy.url]),
  ]);
  const expectAll = (status) => expect.poll(() => Promise.all(servers.map(readiness))).toEqual([status, status]);
  async function expectUnreadyWhile(set) {
    await set(true);
    await expectAll(503);
    await set(false);
    await expectAll(200);
  }
  await expectAll(200);

  await expectUnreadyWhile(proxy.setDown);
  const name = new URL(database).pathname.slice(1);
  await expectUnreadyWhile((isOn) =>
    sql(POSTGRES_URL, `ALTER DATABASE ${name} SET default_transaction_read_only = ${isOn}`).then(proxy.cut),
  );
  const locker = new pg.Client(database);
  await locker.connect();
  await expectUnreadyWhile((isOn) => (isOn ? locker.query('BEGIN; LOCK a2a_tasks IN SHARE MODE') : locker.end()));
});
