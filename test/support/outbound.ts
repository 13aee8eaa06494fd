// What stands between us and an agent in production: a token server, a proxy, and a front that ends mutual TLS.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { request as forward } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createServer } from 'node:tls';
import { afterAll, onTestFinished } from 'vitest';
import { listen } from '../peers/listen.js';
import { closing } from './mock-agent.ts';
import { authority } from './tls.ts';

export const SECRET = 's3cret-with_odd.signs+&=:%';

/** An authority and three certificates, for all the tests of a file. */
export function certificates() {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-interop-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const { ca, issue } = authority(folder);
  return { ca, server: issue('server'), alice: { ca, ...issue('alice') }, bob: { ca, ...issue('bob') } };
}

/** Gives out token-1, token-2 and so on. Set `status` to make it fail. It then quotes the request, as careless ones do. */
export async function tokenServer({ method = 'basic', answer = { expires_in: 100 } } = {}) {
  const state = { requests: [], issued: 0, status: 200, hold: undefined };
  const server = await listen(async (request, response) => {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    state.requests.push(form);
    await state.hold;
    const basic = atob(request.headers.authorization?.slice(6) ?? '')
      .split(':')
      .map(decodeURIComponent);
    const [id, secret] = method === 'basic' ? basic : [form.client_id, form.client_secret];
    const status = id === 'gateway' && (secret === SECRET || method === 'tls') ? state.status : 401;
    const body =
      status === 200
        ? { access_token: `token-${++state.issued}`, token_type: 'Bearer', ...answer }
        : { error: status === 401 ? 'invalid_client' : secret, error_description: secret };
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  // Tokens are cached by their settings, and a port may be used again.
  const tokenUrl = `${server.url}/${crypto.randomUUID()}`;
  return closing(Object.assign(state, server, { oauth: { tokenUrl, clientId: 'gateway', clientSecret: SECRET } }));
}

function splice(near, far) {
  near
    .on('error', () => far.destroy())
    .pipe(far.on('error', () => near.destroy()))
    .pipe(near);
  onTestFinished(() => void [near.destroy(), far.destroy()]);
}

/** Ends TLS before a port, and notes the name in each client's certificate. */
export async function tlsFront(port, { ca, server: own }, requiresCertificate = true) {
  const clients = [];
  const [cert, key] = [readFileSync(own.cert), readFileSync(own.key)];
  const options = { ca: readFileSync(ca), cert, key, requestCert: true, rejectUnauthorized: requiresCertificate };
  const server = createServer({ ...options, ALPNProtocols: ['h2', 'http/1.1'] }, (socket) => {
    clients.push(socket.getPeerCertificate().subject?.CN ?? 'nobody');
    splice(socket, connect(port, '127.0.0.1'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, url: `https://127.0.0.1:${server.address().port}`, clients };
}

/** A proxy that takes every host for 127.0.0.1. `refuse` may give a status and headers to answer with. */
export async function proxyServer(refuse = () => undefined) {
  const [lines, requests] = [[], []];
  const admit = (request) => {
    lines.push(`${request.method} ${request.url}`);
    requests.push(request);
    return refuse(request);
  };
  const proxy = await listen((request, response) => {
    const refusal = admit(request);
    if (refusal) return response.writeHead(...refusal).end('<h1>Denied</h1>');
    const { port, pathname, search } = new URL(request.url);
    const { 'proxy-authorization': _, ...headers } = request.headers;
    const options = { host: '127.0.0.1', port, path: pathname + search, method: request.method, headers, agent: false };
    const onward = forward(options, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, { ...answer.headers, via: '1.1 test' })),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  proxy.server.on('connect', (request, socket) => {
    const refusal = admit(request);
    if (refusal) return socket.on('error', () => {}).end(`HTTP/1.1 ${refusal[0]} No\r\n\r\n`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, connect(Number(request.url.split(':').at(-1)), '127.0.0.1'));
  });
  return closing({ ...proxy, lines, requests });
}

/** Every proxy variable, so that none of the machine's own is left. */
export function proxyVariables(url = '', noProxy = '') {
  return { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: noProxy, http_proxy: '', https_proxy: '', no_proxy: '' };
}
