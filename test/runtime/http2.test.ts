import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, constants, createSecureServer, createServer } from 'node:http2';
import { json as readJson, text as readText } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { toA2a } from '../../src/index.ts';
import { answerOf, ask, streamedText } from '../support/hosting.ts';
import { message03, quiet, rpcBody, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';
import { certificate } from '../support/tls.ts';

const eventsIn = (text) => [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));

describe.each(['http', 'https'])('under node:http2, on %s', (scheme) => {
  /** Every request goes over one session. */
  async function serve(run, options) {
    const { handler } = closing(toA2a({ card: { name: 'A', description: 'B' }, run }, { log: quiet, ...options }));
    const files = scheme === 'https' && certificate();
    const tls = files && { cert: readFileSync(files.cert), key: readFileSync(files.key) };
    const server = tls ? createSecureServer(tls, handler) : createServer(handler);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `${scheme}://127.0.0.1:${server.address().port}`;
    const session = connect(url, { ca: tls.cert });
    onTestFinished(() => {
      session.destroy();
      server.close();
    });
    async function request(path, body, headers) {
      const post = body && { ':method': 'POST', 'content-type': 'application/json' };
      const stream = session.request({ ':path': path, ...post, ...headers });
      if (body) stream.end(JSON.stringify(body));
      const [{ ':status': status }] = await once(stream, 'response');
      return { status, stream };
    }
    return { url, server, request };
  }

  test('the card names the scheme and authority that the caller used', async () => {
    const { url, request } = await serve(() => 'Hi', { prefix: '/agents/x' });
    for (const origin of [url, `${scheme}://agent.example:8443`]) {
      const { status, stream } = await request('/agents/x/.well-known/agent-card.json', undefined, {
        ':authority': new URL(origin).host,
      });
      expect([status, (await readJson(stream)).url]).toEqual([200, `${origin}/agents/x`]);
    }
  });

  test('sends and streams work in both versions', async () => {
    const { request } = await serve(({ text }) => text);
    const answer = async (...args) => readText((await request(...args)).stream);
    expect(answerOf(JSON.parse(await answer('/message:send', ask('héllo'), V1)).task)).toBe('héllo');
    expect(streamedText(eventsIn(await answer('/message:stream', ask('héllo'), V1)))).toBe('héllo');
    const in03 = (method) => answer('/', rpcBody(method, { message: message03('héllo') }));
    expect(answerOf(JSON.parse(await in03('message/send')).result)).toBe('héllo');
    expect(eventsIn(await in03('message/stream')).at(-1).result).toMatchObject({
      status: { state: 'completed' },
      final: true,
    });
  });

  test('a stream far larger than the flow-control window arrives whole', async () => {
    const chunks = Array(100).fill('x'.repeat(10_000));
    const { request } = await serve(() => chunks.values());
    const { stream } = await request('/message:stream', ask('go'), V1);
    expect(streamedText(eventsIn(await readText(stream)))).toHaveLength(1_000_000);
  });

  test('a caller that leaves one stream ends neither another on the same session nor later calls', async () => {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const { server, request } = await serve(async function* () {
      yield 'before ';
      await released;
      yield 'after';
    });
    const [[, response], leaving] = await Promise.all([
      once(server, 'request'),
      request('/message:stream', ask('one'), V1),
    ]);
    const staying = await request('/message:stream', ask('other'), V1);
    leaving.stream.close(constants.NGHTTP2_CANCEL);
    await once(response, 'close');
    release();

    const events = eventsIn(await readText(staying.stream));
    expect([streamedText(events), stateOf(events.at(-1))]).toEqual(['before after', 'COMPLETED']);
    const later = await request('/message:send', ask('later'), V1);
    expect(answerOf((await readJson(later.stream)).task)).toBe('before after');
  });
});
