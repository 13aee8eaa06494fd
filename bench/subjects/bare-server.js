// The floor for any server: node:http, one JSON.parse and one JSON.stringify. It checks nothing and stores nothing.
import { listen } from '../../test/peers/listen.js';

const { url } = await listen((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { id, params } = JSON.parse(Buffer.concat(chunks));
    const message = params.message ?? { parts: [] };
    const task = {
      id: crypto.randomUUID(),
      status: { state: 'TASK_STATE_COMPLETED' },
      history: [message],
      artifacts: [{ parts: message.parts }],
    };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ jsonrpc: '2.0', id, result: { task } }));
  });
});
console.log(url);
