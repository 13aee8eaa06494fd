import { describe, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { ask } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { cardFor, closing, mockAgent, task10 } from '../support/mock-agent.ts';

const hangUp = ({ request }) => request.socket.destroy();

describe.each([
  ['undici', {}],
  ['fetch', { fetch }],
])('on %s', (_name, options) => {
  describe.each(['JSONRPC', 'HTTP+JSON'])('over %s', (binding) => {
    async function agentThat(answer) {
      const { url, calls } = await mockAgent({ binding }, (call) => answer(call, calls.length));
      return { calls, remote: await connect(url, options) };
    }

    test.each([
      ['getTask', (remote) => remote.getTask({ id: 't' }), (call) => call.result(task10())],
      ['listTasks', (remote) => remote.listTasks({}), (call) => call.result({ tasks: [task10()] })],
      [
        'subscribeToTask',
        (remote) => collect(remote.subscribeToTask({ id: 't' })),
        (call) => call.stream([{ task: task10() }]),
      ],
    ])('%s is repeated when its connection is closed', async (_operation, read, answer) => {
      const { remote, calls } = await agentThat((call, count) => (count === 1 ? hangUp(call) : answer(call)));
      expect(JSON.stringify(await read(remote))).toContain('TASK_STATE_COMPLETED');
      expect(calls).toHaveLength(2);
    });

    test.each([
      ['getTask', { id: 't' }, 2],
      ['sendMessage', ask('hi'), 1],
      ['cancelTask', { id: 't' }, 1],
    ])('%s %j is sent %i times to an agent that always hangs up', async (operation, request, times) => {
      const { remote, calls } = await agentThat(hangUp);
      await expect(remote[operation](request)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
      expect(calls).toHaveLength(times);
    });
  });

  test('a card is asked for again', async () => {
    let count = 0;
    const { url } = closing(
      await listen((request, response) =>
        ++count === 1 ? hangUp({ request }) : response.end(JSON.stringify(cardFor('1.0', url))),
      ),
    );
    await connect(url, options);
    expect(count).toBe(2);
  });
});

test('a repeated read takes none of the other kept connections', async () => {
  const kept = new Set();
  let isClosing = false;
  const agent = await mockAgent({}, (call) => {
    if (!isClosing) kept.add(call.request.socket);
    return isClosing && kept.has(call.request.socket) ? hangUp(call) : call.result(task10());
  });
  const remote = await connect(agent.url);
  const readMany = () => Promise.all(Array.from({ length: 8 }, () => remote.getTask({ id: 't' })));
  await readMany();
  isClosing = true;
  expect((await remote.getTask({ id: 't' })).id).toBe('t');
  expect(await readMany()).toHaveLength(8);
});
