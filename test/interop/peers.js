/**
 * Clients and agents on the official SDKs. Each SDK runs in one process, because they are slow to start. It reads
 * `{ id, op, args }` lines and writes `{ id, result }` or `{ id, error: { type, message } }` lines, with protocol
 * objects in its own version's JSON, and ends when its stdin closes.
 *
 * The agents follow ../peers/script.js, and add the SHA-256 of each file to their echo: an echo alone would hide a
 * file that is encoded once too often on the way in and decoded once too often on the way out.
 */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { DIALECTS } from './dialects.js';
import { CACHE, HERE } from './install.js';

export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'];
export const KEY = 'the-key-of-the-interop-tests';
export const WITH_KEY = { 'x-api-key': KEY };

const js = (version) => ({
  version,
  bindings: BINDINGS,
  command: [process.execPath, join(HERE, `js/peer-${version}.js`)],
});
const python = (version) => ({
  version,
  bindings: BINDINGS,
  command: [join(CACHE, `python-${version}/bin/python`), join(HERE, `python/peer_${version.replace('.', '_')}.py`)],
});

const JAVA_CLASS_PATH = [join(CACHE, 'java/classes'), join(CACHE, 'java/lib/*')].join(delimiter);
// These flags suit a short life on few cores.
const JAVA = ['java', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-cp', JAVA_CLASS_PATH, 'Peer'];

export const SDKS = {
  'JS 0.3': js('0.3'),
  'Python 0.3': python('0.3'),
  'Go 0.3': { version: '0.3', bindings: ['JSONRPC', 'GRPC'], command: [join(CACHE, 'go-v0')] },
  'Java 0.3': { version: '0.3', bindings: BINDINGS, command: JAVA },
  'JS 1.x': js('1.0'),
  'Python 1.x': python('1.0'),
  'Go 2.x': { version: '1.0', bindings: BINDINGS, command: [join(CACHE, 'go-v2')] },
};

/** Every SDK on every binding that it has. Each is both a client and an agent. */
export const PEERS = Object.entries(SDKS).flatMap(([sdk, { version, bindings }]) =>
  bindings.map((binding) => ({ sdk, version, binding, name: `${sdk} ${binding}` })),
);

const processes = new Map();

export function startProcess(name, [command, ...args], { env, cwd } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, PYTHONPYCACHEPREFIX: join(CACHE, 'pycache'), ...env },
  });
  const waiting = new Map();
  let log = '';
  let lastId = 0;
  child.stdin.on('error', () => {});
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-4000);
  });
  createInterface(child.stdout).on('line', (line) => {
    const answer = JSON.parse(line);
    waiting.get(answer.id)(answer);
    waiting.delete(answer.id);
  });
  const ended = once(child, 'close').catch((error) => {
    log += error.message;
  });
  const crashed = ended.then(() => ({ error: { type: 'Crash', message: `${name} ended: ${log}` } }));
  return {
    async ask(op, args) {
      const id = ++lastId;
      child.stdin.write(`${JSON.stringify({ id, op, args })}\n`);
      const { result, error } = await Promise.race([new Promise((resolve) => waiting.set(id, resolve)), crashed]);
      if (error) throw Object.assign(new Error(`${error.type}: ${error.message}`), { type: error.type });
      return result;
    },
    stop() {
      child.stdin.end();
      return ended;
    },
  };
}

export function ask(sdk, op, args) {
  if (!processes.has(sdk)) processes.set(sdk, startProcess(sdk, SDKS[sdk].command));
  return processes.get(sdk).ask(op, args);
}

/** Ends every client and agent. Give it to `afterAll`. */
export async function stopPeers() {
  await Promise.all([...processes.values()].map((peer) => peer.stop()));
  processes.clear();
}

function securityOf(sdk) {
  const { security } = DIALECTS[SDKS[sdk].version];
  if (sdk !== 'Go 2.x') return security;
  // This SDK reads and writes scopes as bare arrays.
  const bare = (schemes) => Object.fromEntries(Object.entries(schemes).map(([name, { list }]) => [name, list]));
  return {
    ...security,
    securityRequirements: security.securityRequirements.map(({ schemes }) => ({ schemes: bare(schemes) })),
  };
}

/**
 * Starts an agent that offers one binding, and resolves with its URL. A `secured` one declares three schemes and
 * demands `WITH_KEY`. `card` overrides fields, in the SDK's version; `{address}` in it stands for the binding's address.
 */
export function startAgent({ sdk, binding }, { secured = false, card } = {}) {
  return ask(sdk, 'startAgent', {
    binding,
    card: { ...DIALECTS[SDKS[sdk].version].card(binding), ...(secured && securityOf(sdk)), ...card },
    key: secured ? KEY : '',
  });
}

/**
 * Discovers the agent at `url`. `headers` go with every call. `credentials`, by scheme name, go to the
 * `AuthInterceptor` of Python, Go and Java, which finds their place in the card.
 */
export async function connectClient({ sdk, binding }, url, { headers = {}, credentials = {} } = {}) {
  const { request, event, task, webhook } = DIALECTS[SDKS[sdk].version];
  const client = randomUUID();
  const call = (op, params) => ask(sdk, op, { client, params });
  return {
    card: await ask(sdk, 'connect', { client, url, binding, headers, credentials }),
    send: async (message) => event(await call('send', request(message))),
    stream: async (message) => (await call('stream', request(message))).map(event),
    get: async (id) => task(await call('get', { id })),
    cancel: async (id) => task(await call('cancel', { id })),
    setWebhook: (taskId, target) => call('setWebhook', webhook(taskId, target)),
  };
}

/** Can this client discover the agent at `url` and send it a message? If not, `stage` and `error` say why. */
export async function reach(peer, url, options) {
  let stage = 'discover';
  try {
    const client = await connectClient(peer, url, options);
    stage = 'send';
    await client.send({ parts: [{ text: 'hello' }] });
    return { ok: true };
  } catch (error) {
    return { ok: false, stage, error: error.message };
  }
}
