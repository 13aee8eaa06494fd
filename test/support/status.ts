import { onTestFinished, vi } from 'vitest';
import { listen } from '../peers/listen.js';
import { scratchFolder } from './cli.ts';
import { http, message03, message10, rpc, V1 } from './http.ts';
import { startGateway, task10 } from './mock-agent.ts';

export const DAY_MS = 86_400_000;

/** Makes `Date` and intervals the test's own. Sockets and timeouts stay real. */
export function fakeClock() {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  return { skip: (ms) => vi.setSystemTime(Date.now() + ms), run: (ms) => vi.advanceTimersByTime(ms) };
}

/** The address of a server that has stopped. */
export async function stoppedUrl() {
  const { url, close } = await listen(() => {});
  await close();
  return url;
}

/** How a mock agent that works answers. */
export function works(call) {
  if (call.method === 'GetTask') return call.error({ code: -32001, message: 'Task not found' });
  if (call.method === 'SendMessage') return call.result({ task: task10('COMPLETED', { artifacts: [ARTIFACT] }) });
  return call.error({ code: -32601, message: 'Method not found' });
}
const ARTIFACT = { artifactId: 'a', parts: [{ text: 'done' }] };

export const send10 = (url, text = 'hi', headers = {}) =>
  rpc(url, 'SendMessage', { message: message10(text) }, { ...V1, ...headers });
export const send03 = (url, headers = {}) => rpc(url, 'message/send', { message: message03() }, headers);

/** The words of a server's status page. */
export async function statusText({ adminUrl }) {
  return (await http(adminUrl)).text
    .replace(/<style>.*?<\/style>/gs, '')
    .replace(/<\/?(span|time|b|code)\b[^>]*>/g, '')
    .replace(/<[^>]*>/g, ' ')
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
    .replace(/\s+/g, ' ');
}

export const watchedGateway = (source, options) =>
  startGateway(source, { adminPort: 0, usageFolder: scratchFolder(), ...options });
