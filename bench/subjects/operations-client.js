// A client that makes every operation when the runner asks. Usage: <ours | stock> <agent URL> <webhook URL>
import { stockClient } from '../../test/peers/index.js';
import { costOfOperations } from '../lib/every-operation.js';
import { ourClient } from '../lib/operations.js';

const [name, url, webhookUrl] = process.argv.slice(2);
const self = { cpu: () => Object.values(process.cpuUsage()).reduce((user, system) => user + system) };
process.on('message', async ({ wires }) => {
  if (wires)
    process.send(
      await costOfOperations(self, wires, (wire) => (name === 'ours' ? ourClient : stockClient)(url, wire), webhookUrl),
    );
});
console.log('ready');
