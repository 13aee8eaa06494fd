import { chmodSync, chownSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { postgresStore } from '../../src/index.ts';
import { runCli, scratchFolder, startProcess } from '../support/cli.ts';
import { POSTGRES_CONTROL, POSTGRES_URL, scratchDatabase, sql } from '../support/hosting.ts';
import { freePort } from '../support/nginx.ts';
import { certificate } from '../support/tls.ts';
import { startCapped, UNRULY } from './servers.ts';

const show = async (name) => (await sql(POSTGRES_URL, `SHOW ${name}`)).rows[0][name];

/** Until the test ends, the server has TLS with a certificate for `names`, whose file this gives. */
async function turnOnTls(names) {
  const { cert, key } = certificate(names);
  const { uid, gid } = statSync(await show('data_directory'));
  for (const path of [dirname(key), cert, key]) chownSync(path, uid, gid);
  async function configure(settings) {
    for (const [name, value] of Object.entries(settings))
      await sql(POSTGRES_URL, `ALTER SYSTEM SET ${name} = ${value}`);
    await sql(POSTGRES_URL, 'SELECT pg_reload_conf()');
    await expect.poll(() => show('ssl')).toBe(settings.ssl);
  }
  await configure({ ssl_cert_file: `'${cert}'`, ssl_key_file: `'${key}'`, ssl: 'on' });
  onTestFinished(() => configure({ ssl: 'off' }));
  return cert;
}

/** Opens a store, and gives `tls` or `plain` as the server sees it, with ` warned` if it warned, or else the error. */
async function outcomeOf(database, query, env = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const name = crypto.randomUUID();
  const store = postgresStore(`${database}?application_name=${name}&${query}`);
  try {
    await store.load('none');
    vi.unstubAllEnvs();
    const seen = `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '${name}'`;
    const { rows } = await sql(POSTGRES_URL, seen);
    return rows.map(({ ssl }) => (ssl ? 'tls' : 'plain')).join() + (warn.mock.calls.length > 0 ? ' warned' : '');
  } catch (error) {
    return error.message;
  } finally {
    vi.unstubAllEnvs();
    warn.mockRestore();
    await store.close();
  }
}

async function expectOutcomes(database, rows) {
  for (const [query, expected, env] of rows)
    expect.soft(await outcomeOf(database, query, env), `${query} ${JSON.stringify(env)}`).toMatch(expected);
}

const [TLS, PLAIN] = [/^tls$/, /^plain$/];
const UNTRUSTED = /not trusted.*sslrootcert=FILE.*no-verify/;

describe.runIf(POSTGRES_CONTROL)('sslmode', () => {
  test('on a server without TLS', async () => {
    await expectOutcomes(await scratchDatabase(), [
      ['', PLAIN],
      ['sslmode=disable', PLAIN],
      ['sslmode=allow', /^plain warned$/],
      ['sslmode=prefer', /^plain warned$/],
      ['', /^plain warned$/, { PGSSLMODE: 'prefer' }],
      ...['require', 'verify-ca', 'verify-full', 'no-verify'].map((mode) => [`sslmode=${mode}`, /not support SSL/]),
      ['sslmode=verify_full', /sslmode must be one of/],
    ]);
  });

  test('on a server with a private certificate', async () => {
    const [database, root] = [await scratchDatabase(), await turnOnTls()];
    const checking = ['allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
    await expectOutcomes(database, [
      ['', PLAIN],
      ['', PLAIN, { PGSSLMODE: 'allow' }],
      ['sslmode=disable', PLAIN, { PGSSLMODE: 'require' }],
      ...checking.map((mode) => [`sslmode=${mode}`, UNTRUSTED]),
      ...checking.map((mode) => [`sslmode=${mode}&sslrootcert=${root}`, TLS]),
      [`sslmode=verify-ca&sslrootcert=${certificate().cert}`, UNTRUSTED],
      ['sslmode=verify-full&sslrootcert=system', UNTRUSTED],
      ['ssl=true', UNTRUSTED, { PGSSLMODE: 'disable' }],
      [`sslrootcert=${root}`, TLS],
      ['', UNTRUSTED, { PGSSLMODE: 'require' }],
      ['', TLS, { PGSSLMODE: 'verify-full', PGSSLROOTCERT: root }],
      ['sslmode=no-verify', TLS],
      ['sslmode=require&uselibpqcompat=true', TLS],
      ['sslmode=prefer&uselibpqcompat=true', TLS],
    ]);
  });

  test('on a server whose certificate has another name', async () => {
    const [database, root] = [await scratchDatabase(), await turnOnTls('DNS:db.example')];
    await expectOutcomes(database, [
      [`sslmode=verify-ca&sslrootcert=${root}`, /^tls warned$/],
      [`sslmode=verify-full&sslrootcert=${root}`, /not trusted.*verify-ca/],
      [`sslmode=require&sslrootcert=${root}`, /not trusted.*verify-ca/],
    ]);
  });

  test('on a server that insists on TLS', async () => {
    const [database, file] = [await scratchDatabase(), await show('hba_file')];
    const rules = readFileSync(file, 'utf8');
    writeFileSync(file, `hostnossl ${new URL(database).pathname.slice(1)} all all reject\n${rules}`);
    await turnOnTls().finally(() => onTestFinished(() => writeFileSync(file, rules)));
    await expectOutcomes(database, [
      ['', TLS],
      ['', TLS, { PGSSLMODE: 'allow' }],
      ['sslmode=disable', /pg_hba.conf rejects/],
    ]);
  });
});

async function startPgBouncer(settings) {
  const [database, folder, port] = [new URL(await scratchDatabase()), scratchFolder(), await freePort()];
  chmodSync(folder, 0o755);
  const config = join(folder, 'pgbouncer.ini');
  const lines = [
    '[databases]',
    `* = host=${database.hostname} port=${database.port} user=${database.username}`,
    '[pgbouncer]',
    ...['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any', ...settings],
  ];
  writeFileSync(config, lines.join('\n'));
  // PgBouncer does not run as root.
  const user = process.getuid() === 0 ? ['-u', 'nobody'] : [];
  await startProcess('pgbouncer', [...user, config]).printed(/process up/, 'stderr');
  return Object.assign(database, { port }).href;
}

describe.runIf(POSTGRES_URL)('behind PgBouncer', () => {
  test.each([
    ['pool_mode = transaction'],
    ['pool_mode = transaction', 'default_pool_size = 1'],
    ['pool_mode = transaction', 'server_round_robin = 1'],
    ['pool_mode = statement'],
  ])('serve refuses to start with %s (%#)', async (...settings) => {
    const store = await startPgBouncer(settings);
    const { status, stderr } = await runCli(['serve', UNRULY, '--store', store, '--port', '0'], { timeout: 10_000 });
    expect(stderr).toMatch(/pooler in transaction or statement mode.*pool_mode = session/);
    expect(status).toBe(1);
  });

  test('in session mode, a cancel on one replica ends a send on another', async () => {
    const args = ['serve', UNRULY, '--store', await startPgBouncer(['pool_mode = session'])];
    const [one, other] = await Promise.all([startCapped(args), startCapped(args)]);
    const sending = one.send('wait', undefined, { contextId: 'shared' });
    const listed = async () => (await other.call('ListTasks', { contextId: 'shared' })).json.result.tasks;
    await expect.poll(listed).toHaveLength(1);
    await other.call('CancelTask', { id: (await listed())[0].id });
    expect((await sending).json.result.task.status.state).toBe('TASK_STATE_CANCELED');
  });
});
