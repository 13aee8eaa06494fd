import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { A2aError, artifact, connect } from '../../src/index.ts';
import { mapConcurrently, sleep } from '../../src/model/async.ts';
import { ask, host } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { CACHE, HERE, run } from './install.js';
import { startAgent, stopPeers } from './peers.js';

afterAll(stopPeers);

test.each([
  [
    '1.0',
    'a2a.types.a2a_pb2',
    'lf.a2a.v1.A2AService',
    { message: { messageId: 'm', role: 1, parts: [{ text: 'a' }] } },
  ],
  [
    '0.3',
    'a2a.grpc.a2a_pb2',
    'a2a.v1.A2AService',
    { message: { messageId: 'm', role: 1, content: [{ text: 'a' }] }, configuration: { blocking: true } },
  ],
])('Python lists, describes and calls %s through reflection', async (version, module, service, send) => {
  const half = '😀'[0];
  const tooLong = new A2aError('TASK_NOT_CANCELABLE', '界'.repeat(5000), { headers: { 'x-why': 'x'.repeat(20_000) } });
  const { hosted } = await host(() => artifact([{ text: `a${half}` }, { data: { [half]: half } }]), {
    authenticate: () => 'anyone',
    interceptors: [(call, next) => (call.operation === 'cancelTask' ? Promise.reject(tooLong) : next(call))],
  });
  const { grpcPort } = await hosted.listen({ port: 0, grpcPort: 0 });
  const calls = [
    ['grpc.health.v1.Health', 'Check', {}],
    [service, 'SendMessage', send],
    ['lf.a2a.v1.A2AService', 'ListTasks', { includeArtifacts: true }],
    ['lf.a2a.v1.A2AService', 'CancelTask', { id: 't' }],
  ];
  const args = [join(HERE, 'python/reflect.py'), `127.0.0.1:${grpcPort}`, module, JSON.stringify(calls)];
  expect(JSON.parse(await run(join(CACHE, `python-${version}/bin/python`), args))).toMatchObject({
    services: [
      'lf.a2a.v1.A2AService',
      'a2a.v1.A2AService',
      'grpc.health.v1.Health',
      'grpc.reflection.v1.ServerReflection',
      'grpc.reflection.v1alpha.ServerReflection',
    ],
    different: [],
    answers: [
      { status: 'SERVING' },
      { task: { status: { state: 'TASK_STATE_COMPLETED' } } },
      { tasks: [{ artifacts: [{ parts: [{ text: 'a\uFFFD' }, { data: { '\uFFFD': '\uFFFD' } }] }] }] },
      'FAILED_PRECONDITION',
    ],
  });
});

// These two enforce the policy on pings. The wait outlasts the client's quick ones.
test.concurrent.for(['Python 1.x', 'Go 2.x'])(
  '%s keeps a silent call, while 1,200 others are given up',
  { timeout: 90_000 },
  async (sdk, { expect }) => {
    const remote = await connect(await startAgent({ sdk, binding: 'GRPC' }));
    const silent = remote.sendMessage(ask('wait')).catch((error) => error.message);
    const { task } = await remote.sendMessage(ask('wait', {}, { returnImmediately: true }));
    const controllers = Array.from({ length: 1200 }, () => new AbortController());
    // Python's server refuses some calls if a thousand come at once.
    await mapConcurrently(
      controllers,
      50,
      ({ signal }) =>
        new Promise((onReply, reject) => {
          collect(remote.subscribeToTask({ id: task.id }, { signal, onReply })).catch(reject);
        }),
    );
    for (const controller of controllers) controller.abort();
    expect(await Promise.race([silent, sleep(40_000).then(() => 'open')])).toBe('open');
    expect((await remote.getTask({ id: task.id })).id).toBe(task.id);
  },
);
