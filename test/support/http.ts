import { request as nodeRequest } from 'node:http';
import { text as readText } from 'node:stream/consumers';

export const quiet = { debug() {}, info() {}, warn() {}, error() {} };

export function recordingLog() {
  const lines = [];
  const at = (level) => (fields, msg) => lines.push({ level, ...fields, msg });
  return { lines, debug() {}, info: at('info'), warn: at('warn'), error: at('error') };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Resolves with the response as soon as its headers come. Unlike `fetch`, it can set any header. */
export function open(url, { method, headers = {}, body } = {}) {
  const payload = typeof body === 'string' || body instanceof Buffer ? body : JSON.stringify(body);
  const type = payload === undefined ? {} : { 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    const options = {
      method: method ?? (payload === undefined ? 'GET' : 'POST'),
      headers: { ...type, ...headers },
      agent: false,
    };
    nodeRequest(url, options, resolve).on('error', reject).end(payload);
  });
}

export async function http(url, options) {
  const response = await open(url, options);
  const text = await readText(response);
  const { statusCode: status, headers } = response;
  const isStream = headers['content-type'] === 'text/event-stream';
  const events = isStream
    ? [...text.matchAll(/(?<=^|\n)data: ([^\n]*)/g)].map(([, data]) => JSON.parse(data))
    : undefined;
  return {
    status,
    headers,
    text,
    events,
    json: /json/.test(headers['content-type']) && text ? JSON.parse(text) : undefined,
  };
}

export const rpcBody = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });
export const rpc = (url, method, params, headers) => http(url, { body: rpcBody(method, params), headers });

export const V1 = { 'a2a-version': '1.0' };
export const message10 = (text = 'hi', rest = {}) => ({
  messageId: crypto.randomUUID(),
  role: 'ROLE_USER',
  parts: [{ text }],
  ...rest,
});
export const message03 = (text = 'hi', rest = {}) => ({
  kind: 'message',
  messageId: crypto.randomUUID(),
  role: 'user',
  parts: [{ kind: 'text', text }],
  ...rest,
});
