// `npm start`: the gateway, before the agent whose URL is given or else before a demo agent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { startDemoAgent } from './agent.js';

const args = process.argv.slice(2);
const demo = args.length === 0 || args[0].startsWith('-') ? await startDemoAgent() : undefined;
if (demo) args.unshift(demo.url);

const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const env = { A2A_INTEROP_PORT: await freePort(8080), ...process.env };
const gateway = spawn(process.execPath, [cli, 'gateway', ...args], {
  env,
  stdio: ['ignore', 'pipe', 'inherit'],
  detached: true,
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => gateway.kill('SIGTERM'));
process.on('exit', () => gateway.kill('SIGTERM'));
gateway.on('close', (status) => process.exit(status ?? 1));
createInterface(gateway.stdout).on('line', (line) =>
  console.log(URL.canParse(line) && line.startsWith('http') ? welcome(line) : line),
);

function welcome(url) {
  const curl = (version, method, message) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { message } });
    return `curl -s ${url} -H 'Content-Type: application/json' -H 'A2A-Version: ${version}' -d '${body}'`;
  };
  return `
Gateway (A2A 0.3 and 1.0): ${url}
Card:                      ${url}/.well-known/agent-card.json
${demo ? 'Agent (A2A 0.3 only):     ' : 'Agent:                    '} ${args[0]}

Call it in 1.0:
${curl('1.0', 'SendMessage', { messageId: 'm1', role: 'ROLE_USER', parts: [{ text: 'hello' }] })}

Call it in 0.3:
${curl('0.3', 'message/send', { kind: 'message', messageId: 'm2', role: 'user', parts: [{ kind: 'text', text: 'hello' }] })}

Ctrl-C stops it.`;
}

/** The port, or 0 for any other if it is taken. */
async function freePort(port) {
  const probe = createServer().listen(port, '127.0.0.1');
  const isFree = await once(probe, 'listening').then(
    () => true,
    () => false,
  );
  await once(probe.close(), 'close');
  return isFree ? port : 0;
}
