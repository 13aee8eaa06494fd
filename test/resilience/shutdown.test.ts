import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { scratchFolder } from '../support/cli.ts';
import { ask, NO_WAIT } from '../support/hosting.ts';
import { collect, http } from '../support/http.ts';
import { freePort, startNginx } from '../support/nginx.ts';
import { startCapped, UNRULY } from './servers.ts';

const FAILED = {
  state: 'TASK_STATE_FAILED',
  message: { parts: [{ text: expect.stringContaining('server stopped') }] },
};

test('at SIGTERM, /readyz fails while calls are still taken', async () => {
  const server = await startCapped(['serve', UNRULY, '--drain-notice', '3']);
  server.child.kill('SIGTERM');
  await server.printed(/draining/, 'stderr');
  expect((await http(`${server.url}/readyz`)).status).toBe(503);
  expect((await http(`${server.url}/healthz`)).status).toBe(200);
  await server.expectServing();
  expect((await server.exited).status).toBe(0);
});

test.each(['JSONRPC', 'GRPC'])(
  'on %s, the caller and the log both hear of a task that outlasts the drain',
  async (binding) => {
    const server = await startCapped(['serve', UNRULY, '--drain', '1.5', '--grpc-port', '0']);
    const remote = await connect(server.url, { binding });
    const [sending, streaming] = [remote.sendMessage(ask('wait')), collect(remote.sendStreamingMessage(ask('wait')))];
    await remote.sendMessage(ask('hi'));
    server.child.kill('SIGTERM');

    const [{ task }, events] = await Promise.all([sending, streaming]);
    expect(task.status).toMatchObject(FAILED);
    expect(events.at(-1).statusUpdate.status).toMatchObject(FAILED);
    const { stderr } = await server.exited;
    for (const id of [task.id, events[0].task.id]) expect(stderr).toMatch(new RegExp(`${id}.*outlasted the drain`));
  },
);

test('one who follows a task that goes on elsewhere is told to connect again, and a paused task stays paused', async () => {
  const args = ['serve', UNRULY, '--drain', '0.5', '--store', `sqlite:${join(scratchFolder(), 'tasks.db')}`];
  const [stopping, staying] = [await startCapped(args), await startCapped(args)];
  const { id } = (await staying.send('wait', NO_WAIT)).json.result.task;
  const paused = (await stopping.send('credentials')).json.result.task;
  const following = (await connect(stopping.url)).subscribeToTask({ id })[Symbol.asyncIterator]();
  await following.next();
  stopping.child.kill('SIGTERM');

  await expect(following.next()).rejects.toThrow(/Connect again/);
  expect((await stopping.exited).stderr).toMatch(/"calls":1,.*told to connect again/);
  expect(await staying.stateOf(id)).toBe('TASK_STATE_WORKING');
  const { task } = (await staying.send('credentials', undefined, { taskId: paused.id })).json.result;
  expect(task.status.state).toBe('TASK_STATE_COMPLETED');
});

test('a rolling restart behind nginx loses no call', async () => {
  const ports = [await freePort(), await freePort()];
  const start = (port) => startCapped(['serve', UNRULY, '--store', 'memory', '--port', port, '--drain-notice', '0.3']);
  const replicas = await Promise.all(ports.map(start));
  const { url } = await startNginx(
    (port) => `
      upstream replicas { ${ports.map((each) => `server 127.0.0.1:${each} max_fails=0;`).join(' ')} keepalive 64; }
      server {
        listen 127.0.0.1:${port};
        location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host; }
      }`,
  );
  const remote = await connect(url);
  const [failures, calls] = [[], { made: 0, areWanted: true }];
  const callers = Array.from({ length: 32 }, async () => {
    for (; calls.areWanted; calls.made++)
      await remote.sendMessage(ask('hi')).catch((error) => failures.push(error.message));
  });

  for (let restart = 0; restart < Number(process.env.RESTARTS ?? 6); restart++) {
    const index = restart % 2;
    await sleep(300);
    replicas[index].child.kill('SIGTERM');
    await replicas[index].exited;
    replicas[index] = await start(ports[index]);
  }
  calls.areWanted = false;
  await Promise.all(callers);
  expect(failures).toEqual([]);
  expect(calls.made).toBeGreaterThan(1000);
});
