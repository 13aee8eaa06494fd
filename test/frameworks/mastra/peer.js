// A Mastra agent. Its packages are in `MASTRA_PACKAGES`, where ../install.js puts them.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { serveRequests } from '../../interop/js/harness.js';
import { chunks } from '../script.js';

const require = createRequire(join(process.env.MASTRA_PACKAGES, 'package.json'));
const { Mastra } = require('@mastra/core');
const { Agent } = require('@mastra/core/agent');
const { MockMemory } = require('@mastra/core/memory');
const { MastraServer } = require('@mastra/hono');
const { InMemoryTaskStore } = require('@mastra/server/a2a/store');
const { serve } = require('@hono/node-server');
const { Hono } = require('hono');

const CARD_PATH = '/api/.well-known/scripted/agent-card.json';
const END = { finishReason: 'stop', usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 } };

function wordsFor({ prompt }) {
  const parts = prompt.filter(({ role }) => role === 'user').flatMap(({ content }) => content);
  return chunks(
    parts.filter(({ type }) => type === 'text').map(({ text }) => text),
    parts.filter(({ type }) => type === 'file').map(({ data }) => Buffer.from(data, 'base64')),
  );
}

async function* streamParts(call) {
  yield { type: 'text-start', id: 'answer' };
  for await (const delta of wordsFor(call)) yield { type: 'text-delta', id: 'answer', delta };
  yield { type: 'text-end', id: 'answer' };
  yield { type: 'finish', ...END };
}

const model = {
  specificationVersion: 'v2',
  provider: 'scripted',
  modelId: 'scripted',
  supportedUrls: {},
  async doGenerate(call) {
    const text = (await Array.fromAsync(wordsFor(call))).join('');
    return { content: [{ type: 'text', text }], warnings: [], ...END };
  },
  doStream: async (call) => ({ stream: ReadableStream.from(streamParts(call)) }),
};

serveRequests({
  async start() {
    const instructions = 'Follows a script';
    const scripted = new Agent({ id: 'scripted', name: 'Scripted', instructions, model, memory: new MockMemory() });
    const app = new Hono();
    const mastra = new Mastra({ agents: { scripted }, logger: false });
    await new MastraServer({ app, mastra, taskStore: new InMemoryTaskStore() }).init();
    // Mastra's own path for a card is not where other clients look.
    app.get('/.well-known/agent-card.json', ({ req }) => app.request(new URL(CARD_PATH, req.url), req.raw));
    const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 });
    await once(server, 'listening');
    return `http://127.0.0.1:${server.address().port}${CARD_PATH}`;
  },
});
