// A cheap agent for the gateway and the clients to call, so that it is never the bottleneck. Usage: <version>
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { listen } from '../../test/peers/listen.js';
import { CARD } from '../../test/peers/script.js';

const isV1 = process.argv[2] === '1.0';
const wrap = (field, kind, value) => (isV1 ? { [field]: value } : { kind, ...value });
const status = (state) => ({
  state: isV1 ? `TASK_STATE_${state.toUpperCase()}` : state,
  timestamp: new Date().toISOString(),
});

const { url } = await listen(async (request, response) => {
  const json = (value) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
  if (request.method === 'GET') {
    const where = isV1
      ? { supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }] }
      : { url, protocolVersion: '0.3.0' };
    return json({ ...CARD, ...where, capabilities: { streaming: true } });
  }
  const { id, method, params } = JSON.parse(await readText(request));
  const { message } = params;
  if (!message)
    return json({ jsonrpc: '2.0', id, result: { id: params.id, status: { state: status('completed').state } } });
  const ids = { taskId: randomUUID(), contextId: randomUUID() };
  const task = (state, rest) =>
    wrap('task', 'task', {
      id: ids.taskId,
      contextId: ids.contextId,
      status: status(state),
      history: [{ ...message, ...ids }],
      ...rest,
    });
  if (!/stream/i.test(method))
    return json({
      jsonrpc: '2.0',
      id,
      result: task('completed', { artifacts: [{ artifactId: 'answer', parts: message.parts }] }),
    });

  const emit = (result) => response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
  const [command, count] = message.parts[0].text.split(' ');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  emit(task('working'));
  if (command === 'idle') return;
  for (let index = 0; index < Number(count); index++) {
    if (command === 'heavy' && response.writableNeedDrain) await once(response, 'drain');
    if (command === 'paced') await delay(10);
    const parts = [
      { kind: isV1 ? undefined : 'text', text: command === 'heavy' ? 'a b '.repeat(16_384) : `token ${index} ` },
    ];
    emit(
      wrap('artifactUpdate', 'artifact-update', {
        ...ids,
        artifact: { artifactId: 'answer', parts },
        append: index > 0,
      }),
    );
  }
  emit(wrap('statusUpdate', 'status-update', { ...ids, status: status('completed'), final: isV1 ? undefined : true }));
  response.end();
});
console.log(url);
