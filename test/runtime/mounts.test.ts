import { getRequestListener } from '@hono/node-server';
import express from 'express';
import fastify from 'fastify';
import { Hono } from 'hono';
import { describe, expect, test, vi } from 'vitest';
import { memoryStore, toA2a } from '../../src/index.ts';
import { deferred } from '../../src/model/async.ts';
import { HTTP_WIRES, stockClient } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { host } from '../support/hosting.ts';
import { collect, http, message10, quiet, V1 } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { say, stateOf, textOf } from '../support/scenarios.ts';
import { attachScripted, MAJORS } from '../support/sdk.ts';

const prefix = '/agents/x';
const onHono = (app) => listen(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
const MOUNTS = {
  'its own server': async (host) => ({ url: (await host({ prefix }).listen(0)).url.replace(prefix, ''), close() {} }),
  'node:http': (host) => listen(host({ prefix }).handler),
  Express: (host) => listen(express().use(prefix, host().handler)),
  'Express, behind express.json()': (host) => listen(express().use(express.json()).use(prefix, host().handler)),
  'Express, at the root with a prefix': (host) => listen(express().use(host({ prefix }).handler)),
  async Fastify(host) {
    const app = fastify({ forceCloseConnections: true }).register(host().fastify, { prefix });
    return { url: await app.listen({ host: '127.0.0.1', port: 0 }), close: () => app.close() };
  },
  Hono(host) {
    const { fetch } = host({ prefix });
    return onHono(new Hono().all(`${prefix}/*`, (context) => fetch(context.req.raw)));
  },
  'Hono, by mount': (host) => onHono(new Hono().mount(prefix, host({ prefix }).fetch)),
};

describe.each(Object.keys(MOUNTS))('in %s', (name) => {
  test.each(HTTP_WIRES)('a stock client of $version $binding sends and streams', async (wire) => {
    const seen = deferred();
    const agent = {
      card: { name: 'Mounted', description: 'Waits to be heard' },
      async *run({ text }) {
        yield text;
        await seen.promise;
      },
    };
    const { url } = closing(await MOUNTS[name]((options) => closing(toA2a(agent, { log: quiet, ...options }))));
    const client = await stockClient(`${url}${prefix}/`, wire);

    const events = client.stream(say('live'));
    while (!(await events.next()).value.artifactUpdate);
    seen.resolve();
    expect(stateOf((await collect(events)).at(-1))).toBe('COMPLETED');
    const { task } = await client.send(say('héllo'));
    expect(textOf((await client.get(task.id)).artifacts[0])).toBe('héllo');
  });
});

const idle = { card: { name: 'Idle', description: 'Never ends' }, run: () => new Promise(() => {}) };

test("an application's other routes and parsers are left alone", async () => {
  const { handler, fastify: plugin } = closing(toA2a(idle));
  const onExpress = closing(
    await listen(
      express()
        .use(handler)
        .get('/healthz', (_request, response) => response.json('mine')),
    ),
  );
  expect((await http(`${onExpress.url}/healthz`)).json).toBe('mine');

  const app = closing(
    fastify()
      .register(plugin, { prefix })
      .post('/echo', async ({ body }) => body),
  );
  expect((await app.inject({ method: 'POST', url: '/echo', body: { a: 1 } })).json()).toEqual({ a: 1 });
});

describe.each([
  ['toA2a', (app) => app.use(closing(toA2a({ ...idle, run: () => 'Hi' }, { log: quiet })).handler)],
  ...MAJORS.map((sdk) => [`the shim under SDK ${sdk.major}`, (app) => attachScripted(app, sdk)]),
])('with %s at the root of an application', (_name, mount) => {
  async function answererOf(route, headers) {
    const { url } = closing(await listen(mount(express()).use((_request, response) => response.json('mine'))));
    const [method, path] = route.split(' ');
    const answer = await http(url + path, { method, headers, body: method === 'POST' ? {} : undefined });
    return answer.json === 'mine' ? 'the application' : `A2A ${answer.headers['a2a-version']}`;
  }

  test.each([
    'GET /api/tasks',
    'GET /api/tasks/?status=open',
    'GET /api/tasks/7',
    'GET /api/tasks/urn:task:7',
    'GET /api/tasks/7?then=message:send',
    'GET /api/tasks/7/pushNotificationConfigs',
    'POST /api/tasks/7/pushNotificationConfigs',
    'DELETE /api/tasks/7/pushNotificationConfigs/1',
    'GET /api/extendedAgentCard',
  ])("%s is a tenant's route only if it states a version", async (route) => {
    expect(await answererOf(route)).toBe('the application');
    expect(await answererOf(route, V1)).toBe('A2A 1.0');
    expect(await answererOf(`${route}${route.includes('?') ? '&' : '?'}A2A-Version=1.0`)).toBe('A2A 1.0');
  });

  test.each([
    ['POST /acme/message:send', '1.0'],
    ['POST /acme/message%3Asend', '1.0'],
    ['POST /acme/message:stream?a=b', '1.0'],
    ['POST /acme/tasks/7:cancel', '1.0'],
    ['GET /acme/tasks/7:subscribe', '1.0'],
    ['GET /tasks/7', '1.0'],
    ['GET /v1/tasks/7', '0.3'],
  ])("%s, which ends in a verb of A2A or has no tenant, is A2A's without one", async (route, version) => {
    expect(await answererOf(route)).toBe(`A2A ${version}`);
  });
});

test("with no application to go on to, a tenant's route needs no version", async () => {
  const { url, hosted } = await host(() => 'Hi');
  for (const base of [url, closing(await listen(hosted.handler)).url])
    expect((await http(`${base}/acme/tasks`)).json.tasks).toEqual([]);
});

test('the fetch handler keeps the limits, and stops writing to a stream that is cancelled', async () => {
  const log = { ...quiet, info: vi.fn() };
  const { fetch } = closing(toA2a(idle, { maxBodyBytes: 200, log, accessLog: true }));
  const post = (text) =>
    fetch(
      new Request('https://a.example/message:stream', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ message: { messageId: 'm', role: 'user', parts: [{ text }] } }),
      }),
    );
  expect((await post('x'.repeat(200))).status).toBe(413);
  await (await post('x')).body.cancel();
  await vi.waitFor(() => expect(log.info).toHaveBeenCalledTimes(2));
  expect((await (await fetch(new Request('https://a.example/.well-known/agent-card.json'))).json()).url).toBe(
    'https://a.example/',
  );
});

test('a route that is added to a URL with a closing slash is served', async () => {
  const { url } = await host(async () => 'Hi');
  const { json } = await http(`${url}//message:send`, { headers: V1, body: { message: message10() } });
  expect(json.task.status.state).toBe('TASK_STATE_COMPLETED');
});

test.each(['message:send', 'message:stream'])("%s survives the application's answering first", async (route) => {
  const { hosted } = await host(() => 'Hi');
  const { url } = closing(
    await listen((request, response) => [hosted.handler(request, response), response.writeHead(503).end()]),
  );
  const contextId = 'early';
  expect(
    (await http(`${url}/${route}`, { headers: V1, body: { message: message10('hi', { contextId }) } })).status,
  ).toBe(503);
  expect((await http(`${url}/tasks?contextId=${contextId}`, { headers: V1 })).status).toBe(503);
  await new Promise((resolve) => setTimeout(resolve, 100));
});

test('a limit that is given as undefined keeps its default', async () => {
  const { remote } = await host(() => 'Hi', { store: memoryStore({ maxAgeMs: undefined }) });
  const { task } = await remote.sendMessage({ message: message10() });
  expect(await remote.getTask({ id: task.id })).toEqual(task);
});
