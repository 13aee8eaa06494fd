/**
 * Each client's `converse(url, { prompts, stream, file })` says the prompts in one conversation. `file` is the base64
 * of a PNG that goes with each. It resolves with what the client's user gets from the last turn: `{ text, state }`.
 */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, RemoteA2aAgent } from '../../dist/index.js';
import { connectClient } from '../interop/peers.js';
import { CLI } from '../support/cli.ts';
import { askFramework } from './agents.js';

const partsOf = (text, file) => [{ text }, ...(file ? [{ raw: file, mediaType: 'image/png' }] : [])];
const textOf = (parts = []) => parts.map(({ text }) => text ?? '').join('');
const pausedIn = (turn) => (turn?.state === 'input_required' ? turn.taskId : undefined);
export const stateOf = ({ state }) => state.replace('TASK_STATE_', '').toLowerCase();

/**
 * Reads events as the spec has it, and apart from the product's code. The text is that of the artifacts and of the
 * last status together, so an answer that is in both shows twice.
 */
function read(events) {
  const artifacts = new Map();
  let status;
  let contextId;
  let taskId;
  for (const { message, task, statusUpdate, artifactUpdate } of events) {
    contextId = (message ?? task ?? statusUpdate ?? artifactUpdate).contextId;
    if (message) return { text: textOf(message.parts), parts: message.parts, state: 'completed', contextId };
    taskId = task?.id ?? (statusUpdate ?? artifactUpdate).taskId;
    status = (task ?? statusUpdate)?.status ?? status;
    for (const { artifactId, parts } of task?.artifacts ?? []) artifacts.set(artifactId, parts);
    if (!artifactUpdate) continue;
    const { artifactId, parts } = artifactUpdate.artifact;
    artifacts.set(artifactId, [...((artifactUpdate.append && artifacts.get(artifactId)) || []), ...parts]);
  }
  if (!status) throw new Error('The answer has no status');
  const parts = [...[...artifacts.values()].flat(), ...(status.message?.parts ?? [])];
  return { text: textOf(parts), parts, state: stateOf(status), contextId, taskId };
}

/** A client that gives protocol objects. `open(url)` resolves with its `send`, `stream`, `get` and `cancel`. */
const protocolClient = (name, open) => ({
  name,
  open,
  async converse(url, { prompts, stream, file }) {
    const client = await open(url);
    let last;
    for (const prompt of prompts) {
      const message = { parts: partsOf(prompt, file), contextId: last?.contextId, taskId: pausedIn(last) };
      last = read(stream ? await client.stream(message) : [await client.send(message)]);
    }
    return last;
  },
});

const stock = (sdk) => protocolClient(sdk, (url) => connectClient({ sdk, binding: 'JSONRPC' }, url));

async function openConnection(url) {
  const agent = await connect(url);
  const request = ({ wait = true, ...message }) => ({
    message: { messageId: randomUUID(), role: 'ROLE_USER', ...message },
    configuration: { returnImmediately: !wait },
  });
  return {
    send: (message) => agent.sendMessage(request(message)),
    async stream(message) {
      const events = [];
      for await (const event of agent.sendStreamingMessage(request(message))) events.push(event);
      return events;
    },
    get: (id) => agent.getTask({ id }),
    cancel: (id) => agent.cancelTask({ id }),
  };
}

async function byRemoteAgent(url, { prompts, stream, file }) {
  const agent = new RemoteA2aAgent(url);
  let last;
  for (const prompt of prompts) {
    const input = partsOf(prompt, file);
    if (stream) for await (const { task, message } of agent.stream(input)) last = read([task ? { task } : { message }]);
    else last = await agent.send(input).then(({ text, task }) => ({ text, state: stateOf(task.status) }));
  }
  return last;
}

const runSend = (args) =>
  new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ error, stdout, stderr });
    execFile(process.execPath, [CLI, 'send', ...args], done).stdin.end();
  });

/** The command always streams. Its other way of answering is `--json`, which prints the outcome. */
async function byCommand(url, { prompts, stream, file }) {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  const path = join(folder, 'picture.png');
  try {
    if (file) writeFileSync(path, file, 'base64');
    let last;
    for (const [index, prompt] of prompts.entries()) {
      const isJson = !stream || index < prompts.length - 1;
      const ids = pausedIn(last) ? ['--task', last.taskId] : last && ['--context', last.contextId];
      const flags = [isJson && ['--json'], file && ['--file', path], ids];
      const { error, stdout, stderr } = await runSend([url, prompt, ...flags.filter(Boolean).flat()]);
      if (error && !/^failed/m.test(stderr) && !stdout) throw new Error(stderr);
      const printed = { text: stdout.replace(/\n$/, ''), state: error ? 'failed' : 'completed' };
      last = isJson ? read([JSON.parse(stdout)]) : printed;
    }
    return last;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const ofFramework = (name, framework, { lacks, ...options } = {}) => ({
  name,
  lacks,
  converse: (url, conversation) => askFramework(framework, 'converse', { url, ...conversation, ...options }),
});

/** `lacks` names the cases, and the ways of asking, that the client has no means for. */
export const CLIENTS = [
  ...['JS 0.3', 'JS 1.x', 'Python 0.3', 'Python 1.x'].map(stock),
  ofFramework('ADK 0.3', 'adk-0.3'),
  ofFramework('ADK 0.3, `use_legacy=False`', 'adk-0.3', { use_legacy: false }),
  ofFramework('ADK 1.x', 'adk-1.0'),
  ofFramework('ADK 1.x, `use_legacy=False`', 'adk-1.0', { use_legacy: false }),
  ofFramework('Agent Framework', 'agent-framework'),
  // It always streams, and names no context.
  ofFramework('Strands', 'strands', { lacks: ['send', 'two turns', 'a question'] }),
  // It sends files by URL only, and names no task.
  ofFramework('Agno', 'agno', { lacks: ['a file', 'a question'] }),
  {
    name: 'fasta2a',
    converse: async (url, conversation) => read(await askFramework('fasta2a', 'converse', { url, ...conversation })),
  },
  { ...protocolClient('`connect`', openConnection), isOurs: true },
  { name: '`RemoteA2aAgent`', converse: byRemoteAgent, isOurs: true },
  { name: '`send`', converse: byCommand, isOurs: true },
];
