import { start } from '../lib/processes.js';
import { printTable } from '../lib/table.js';
import { measure } from './hosting.js';

export default async function shim() {
  for (const [major, version] of [
    ['1', '1.0'],
    ['0.3', '0.3'],
  ]) {
    const results = await measure({
      'Attached routes': [version, () => start('bench/subjects/shim-server.js', major)],
      "The SDK's handlers": [version, () => start(`bench/subjects/sdk-${major}-server.js`)],
    });
    printTable(`The shim, under SDK ${major === '1' ? '1.3.0' : '0.3.14'}`, results, ["The SDK's handlers"]);
  }
}
