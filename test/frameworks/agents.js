/**
 * Each framework runs in one process, as agent and as client, and speaks the protocol of ../interop/peers.js.
 * `start` resolves with the address of a new agent that follows script.js. `converse` is described in clients.js.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startProcess } from '../interop/peers.js';
import { startProduct } from '../interop/product.js';
import { CACHE, HERE } from './install.js';

const NO_TELEMETRY = {
  DO_NOT_TRACK: '1',
  AGNO_TELEMETRY: 'false',
  LANGSMITH_TRACING: 'false',
  LANGGRAPH_CLI_NO_ANALYTICS: '1',
  LANGGRAPH_NO_VERSION_CHECK: 'true',
  MASTRA_TELEMETRY_DISABLED: '1',
  OTEL_SDK_DISABLED: 'true',
};

const python = (environment, peer = environment.replace('-', '_')) => [
  join(CACHE, environment, 'bin/python'),
  join(HERE, `python/peer_${peer}.py`),
];

const COMMANDS = {
  'adk-0.3': python('adk-0.3', 'adk'),
  'adk-1.0': python('adk-1.0', 'adk'),
  strands: python('strands'),
  'agent-framework': python('agent-framework'),
  langgraph: python('langgraph'),
  fasta2a: python('fasta2a'),
  agno: python('agno'),
  mastra: [join(CACHE, 'mastra/node_modules/.bin/node'), join(HERE, 'mastra/peer.js')],
};

const running = new Map();

export function askFramework(framework, op, args = {}) {
  if (!running.has(framework)) {
    // LangGraph writes its state where it runs.
    const cwd = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
    const env = {
      ...NO_TELEMETRY,
      PYTHONPATH: join(HERE, '../interop/python'),
      MASTRA_PACKAGES: join(CACHE, 'mastra'),
    };
    running.set(framework, { cwd, ...startProcess(framework, COMMANDS[framework], { cwd, env }) });
  }
  return running.get(framework).ask(op, args);
}

export async function stopFrameworks() {
  await Promise.all([...running.values()].map(({ stop, cwd }) => stop().then(() => rmSync(cwd, { recursive: true }))));
  running.clear();
}

/**
 * With `tokens`, a framework streams each token as a chunk of an artifact, which by default it does not. `lacks` names
 * the cases that it has no means for, and `ending` is what it adds to its model's text.
 */
export const AGENTS = [
  { name: 'ADK 0.3', framework: 'adk-0.3' },
  { name: 'ADK 1.x', framework: 'adk-1.0' },
  { name: 'ADK 1.x, tokens', framework: 'adk-1.0', options: { tokens: true } },
  { name: 'Strands', framework: 'strands', ending: '\n' },
  { name: 'Strands, tokens', framework: 'strands', options: { tokens: true } },
  // Its executor gives the model only a message's text.
  { name: 'Agent Framework', framework: 'agent-framework', lacks: ['a file'] },
  { name: 'Agent Framework, tokens', framework: 'agent-framework', options: { tokens: true }, lacks: ['a file'] },
  // It answers a send only at the task's end, even if asked not to wait.
  { name: 'LangGraph', framework: 'langgraph', lacks: ['cancel of a send'] },
  // Its one worker takes up a cancel only after the task.
  { name: 'fasta2a', framework: 'fasta2a', lacks: ['cancel of a send', 'cancel of a stream'] },
  // It answers HTTP 500 to a picture's bytes, and does not stop a model that is not streaming.
  { name: 'Agno', framework: 'agno', lacks: ['a file', 'cancel of a send'] },
  { name: 'Mastra', framework: 'mastra' },
  { name: '`serve`' },
];

/** With no gRPC, as by default: ADK refuses a card that lists an interface at another origin. */
const start = (...args) => startProduct(args, {}, ['--port', '0']);

/** Starts an agent and a gateway before it, and resolves with the address of each. */
export async function startAgent({ framework, options }) {
  const host = framework ? undefined : await start('serve', join(HERE, 'hosted.js'), '--store', 'memory');
  const direct = host?.url ?? (await askFramework(framework, 'start', options));
  const gateway = await start('gateway', direct);
  // A stock client takes a base address, and loses its last segment if no slash follows.
  const base = direct.endsWith('.json') ? new URL('/', direct).href : direct.replace(/\/?$/, '/');
  return { direct, base, gateway: gateway.url, close: () => Promise.all([gateway.close(), host?.close()]) };
}
