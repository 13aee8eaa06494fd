import { expect, test } from 'vitest';
import { connect, RemoteA2aAgent } from '../../src/index.ts';
import { collect, message10, rpc } from '../support/http.ts';
import { mockAgent, startGateway, task10 } from '../support/mock-agent.ts';

const SESSION = 'x-amzn-bedrock-agentcore-runtime-session-id';
const artifacts = [{ artifactId: 'a', parts: [{ text: 'a b' }] }];

/** Like AgentCore, it starts a session for a request that names none, and finds a task only in its own. */
function agentCore(firstState = 'COMPLETED') {
  let count = 0;
  return mockAgent({ card: { capabilities: {} } }, (call) => {
    const session = call.headers[SESSION] ?? `s${++count}`;
    const task = (state) => task10(state, { id: `t-${session}`, contextId: `c-${session}`, artifacts });
    if (call.method === 'SendMessage') return call.result({ task: task(firstState) }, { [SESSION]: session });
    if (call.params.id !== `t-${session}`) return call.error({ code: -32001, message: 'Task not found' });
    call.result(task('COMPLETED'), { [SESSION]: session });
  });
}
const sessionsOf = ({ calls }) => calls.map(({ headers }) => headers[SESSION]);

test('a connection asks for each task in the session that made it', async () => {
  const agent = await agentCore();
  const connection = await connect(agent.url);
  const { task: one } = await connection.sendMessage({ message: message10() });
  const [{ task: two }] = await collect(connection.sendStreamingMessage({ message: message10() }));
  for (const { id } of [one, two]) await connection.getTask({ id });
  await connection.sendMessage(
    { message: message10('hi', { contextId: one.contextId }) },
    { headers: { [SESSION]: 'own' } },
  );
  expect(sessionsOf(agent)).toEqual([undefined, undefined, 's1', 's2', 'own']);
});

test('a conversation keeps its session, and the next one has another', async () => {
  const agent = await agentCore();
  const remote = new RemoteA2aAgent(agent.url);
  await remote.send('one');
  await remote.send('two');
  remote.contextId = undefined;
  await remote.send('three');
  expect(sessionsOf(agent)).toEqual([undefined, 's1', undefined]);
});

test.each([{}, { headers: { authorization: 'own' } }])(
  "a gateway polls in its call's session (%#)",
  async (options) => {
    const agent = await agentCore('WORKING');
    const { url } = await startGateway(agent.url, options);
    for (const id of ['t-s1', 't-s2'])
      expect((await rpc(url, 'SendMessage', { message: message10() })).json.result.task).toMatchObject({
        id,
        status: { state: 'TASK_STATE_COMPLETED' },
      });
  },
);
