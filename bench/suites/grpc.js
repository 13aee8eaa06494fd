import { connect } from '../../dist/index.js';
import { SMALL } from '../lib/calls.js';
import { cpuPer, WARM_UP_MS } from '../lib/load.js';
import { serve, start, using } from '../lib/processes.js';
import { printTable } from '../lib/table.js';

const measure = (starting) =>
  using(starting, async (subject) => {
    const rows = {};
    for (const version of ['1.0', '0.3']) {
      const agent = await connect(subject.url, { version, binding: 'GRPC' });
      const send = async () => {
        const { task } = await agent.sendMessage({
          message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text: SMALL[0] }] },
        });
        if (task.status.state !== 'TASK_STATE_COMPLETED') throw new Error('The task did not complete');
        return task;
      };
      rows[`Send, ${version} (µs)`] = await cpuPer(subject, send, { warmUpMs: WARM_UP_MS });
      const { id } = await send();
      rows[`GetTask, ${version} (µs)`] = await cpuPer(subject, () => agent.getTask({ id }));
    }
    return rows;
  });

export default async function grpc() {
  const results = {
    serve: await measure(serve('memory', '--grpc-port', 0)),
    'SDK 1.3.0': await measure(start('bench/subjects/sdk-1-server.js')),
  };
  printTable('Hosting, over gRPC', results, ['SDK 1.3.0']);
}
