// A cheap agent for the gateway and the clients to call, so that it is never the bottleneck. Usage: <version>
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { listen } from '../../test/peers/listen.js';
import { CARD } from '../../test/peers/script.js';
import { HUGE_BYTES } from '../lib/inputs.js';
import { tokens } from '../lib/tokens.js';

const isV1 = process.argv[2] === '1.0';
const wrap = (field, kind, value) => (isV1 ? { [field]: value } : { kind, ...value });
const textPart = (text) => ({ kind: isV1 ? undefined : 'text', text });
const status = (state) => ({
  state: isV1 ? `TASK_STATE_${state.toUpperCase()}` : state,
  timestamp: new Date().toISOString(),
});

/** Parsing a huge body takes seconds, and its echo would be over the limit. It stands for a message with its size. */
function requestIn(body) {
  if (body.length < HUGE_BYTES) return JSON.parse(body);
  const [, id] = /"id":\s*("[^"]*"|\d+)/.exec(`${body.subarray(0, 200)}${body.subarray(-200)}`);
  const parts = [textPart(String(body.length))];
  const message = { kind: isV1 ? undefined : 'message', messageId: 'huge', role: isV1 ? 'ROLE_USER' : 'user', parts };
  return { id: JSON.parse(id), method: 'send', params: { message } };
}

const { url, server } = await listen(async (request, response) => {
  const json = (value) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
  if (request.method === 'GET') {
    const where = isV1
      ? { supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }] }
      : { url, protocolVersion: '0.3.0' };
    return json({ ...CARD, ...where, capabilities: { streaming: true } });
  }
  const chunks = [];
  await once(
    request.on('data', (chunk) => chunks.push(chunk)),
    'end',
  );
  const { id, method, params } = requestIn(Buffer.concat(chunks));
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
  const [command, count, seed = 0] = (message.parts[0].text ?? '').split(' ');
  const texts = tokens(Number(seed));
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  emit(task('working'));
  if (command === 'idle') return;
  if (Number.isNaN(Number(count)))
    emit(
      wrap('artifactUpdate', 'artifact-update', { ...ids, artifact: { artifactId: 'answer', parts: message.parts } }),
    );
  for (let index = 0; index < Number(count); index++) {
    if (command === 'heavy' && response.writableNeedDrain) await once(response, 'drain');
    if (command === 'paced') await delay(10);
    const parts = [textPart(command === 'heavy' ? 'a b '.repeat(16_384) : texts.next().value)];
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
// A subject that is busy for seconds with a huge body must not come back to a closed connection.
server.keepAliveTimeout = 600_000;
console.log(url);
