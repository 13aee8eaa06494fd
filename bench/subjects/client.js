// A client that makes calls when the runner asks. Usage: <client> <agent URL>
import { randomUUID } from 'node:crypto';
import { repeat } from '../lib/load.js';

const [name, url] = process.argv.slice(2);
const count = async (events) => {
  let total = 0;
  for await (const _ of events) total++;
  return total;
};

const CLIENTS = {
  async connect() {
    const agent = await (await import('../../dist/index.js')).connect(url);
    const request = (parts) => ({ message: { messageId: randomUUID(), role: 'ROLE_USER', parts } });
    return {
      send: async (parts) => (await agent.sendMessage(request(parts))).task.artifacts[0].parts.length,
      stream: (parts) => count(agent.sendStreamingMessage(request(parts))),
    };
  },
  async RemoteA2aAgent() {
    const agent = new (await import('../../dist/index.js')).RemoteA2aAgent(url);
    return {
      send: async (parts) => (await agent.send(parts)).task.artifacts[0].parts.length,
      stream: (parts) => count(agent.stream(parts)),
    };
  },
  async 'SDK 1.3.0'() {
    const { Part } = await import('a2a-sdk-1');
    const client = await new (await import('a2a-sdk-1/client')).ClientFactory().createFromUrl(url);
    return sdkClient(client, Part.fromJSON, (parts) => ({
      messageId: randomUUID(),
      role: 1,
      parts,
      extensions: [],
      referenceTaskIds: [],
    }));
  },
  async 'SDK 0.3.14'() {
    const client = await new (await import('a2a-sdk-0.3/client')).ClientFactory().createFromUrl(url);
    const toPart = ({ text, raw, data }) =>
      raw ? { kind: 'file', file: { bytes: raw } } : { kind: data ? 'data' : 'text', text, data };
    return sdkClient(client, toPart, (parts) => ({ kind: 'message', messageId: randomUUID(), role: 'user', parts }));
  },
};

function sdkClient(client, toPart, toMessage) {
  return {
    prepare: (parts) => parts.map(toPart),
    send: async (parts) => (await client.sendMessage({ message: toMessage(parts) })).artifacts[0].parts.length,
    stream: (parts) => count(client.sendMessageStream({ message: toMessage(parts) })),
  };
}

const client = await CLIENTS[name]();
process.on('message', async ({ kind, parts, expected, ...options }) => {
  if (!kind) return;
  const prepared = client.prepare?.(parts) ?? parts;
  const before = process.cpuUsage();
  const { length } = await repeat(async () => {
    if ((await client[kind](prepared)) !== expected) throw new Error(`${name} got a wrong answer`);
  }, options);
  const { user, system } = process.cpuUsage(before);
  process.send({ cost: (user + system) / length });
});
console.log('ready');
