import { expect, test } from 'vitest';
import { toA2a } from '../../src/index.ts';
import { CHROMIUM, visit } from '../support/browser.ts';
import { scratchFolder } from '../support/cli.ts';
import { http, quiet } from '../support/http.ts';
import { closing, mockAgent, task10 } from '../support/mock-agent.ts';
import { send03, send10, statusText, stoppedUrl, watchedGateway, works } from '../support/status.ts';

test('a fresh page names the server, its URL and its agent, and says what to do next', async () => {
  const agent = await mockAgent({ card: { name: 'Weather' } }, works);
  const server = await watchedGateway(agent.url, { publicUrl: 'https://example.com/weather' });
  const text = await statusText(server);
  expect(text).toMatch(/Gateway for Weather https:\/\/example.com\/weather .* The agent is up\./);
  expect(text).toContain('a2a-interop send https://example.com/weather "hello"');
  await send10(server.url);
  expect(await statusText(server)).not.toContain('What to do next');
});

test('in an outage, it says first which agent is down, since when and why, with no content or credentials', async () => {
  const sloppy = await mockAgent({ card: { name: 'Atlas' } }, (call) =>
    call.method === 'SendMessage'
      ? call.result({ task: { ...task10(), status: { state: 'cancelled' } } })
      : works(call),
  );
  const card = (url) => ({
    name: 'Zebra',
    supportedInterfaces: [{ url: `${url}/a2a?key=s3cret`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  });
  const broken = await mockAgent({ card }, (call) => call.error({ code: -32050, message: `Bad: ${call.text}` }));
  const sources = { '/a': sloppy.url, '/gone': `${await stoppedUrl()}/?key=s3cret`, '/z': broken.url };
  const server = await watchedGateway(new Map(Object.entries(sources).map(([path, source]) => [path, { source }])));
  await send10(`${server.url}/a`);
  for (let call = 0; call < 4; call++) await send10(`${server.url}/z`, 'my diagnosis');

  const text = await statusText(server);
  expect(text).toMatch(
    /2 of 3 agents are down\. Down \/gone The connection was refused.* Down Zebra \/z .* Up Atlas \/a/,
  );
  expect(text).toMatch(
    /with an error \(JSON-RPC -32050\)\. Its last 4 calls failed\. Since [-\d]+ [:\d]+ UTC, .* 4 of 4 calls failed/,
  );
  expect(text).toContain('AGENT_ERROR · sendMessage 127.0.0.1 4');
  expect(text).toMatch(/Atlas .* [\d.]+ m?s median [\d.]+ m?s p95 .*spelling × 1/);
  expect(text).not.toMatch(/s3cret|diagnosis/);
  const { text: metrics } = await http(`${server.adminUrl}/metrics`);
  expect(metrics.match(/(?<=^a2a_agent_up).*/gm)).toEqual(['{agent="/a"} 1', '{agent="/gone"} 0', '{agent="/z"} 0']);
});

test('it shows when every task fails, hosted or behind a gateway, and the server stays ready', async () => {
  const run = ({ text }) => (text === 'hi' ? 'hello' : Promise.reject(new Error('no model')));
  const hosted = toA2a({ card: { name: 'Writer', description: 'Tests' }, run }, { log: quiet });
  const server = closing(await hosted.listen({ port: 0, adminPort: 0, usageFolder: scratchFolder() }));
  const front = await watchedGateway(server.url);
  for (let call = 0; call < 3; call++) await send10(front.url, 'write');
  for (const each of [server, front]) {
    expect(await statusText(each)).toContain('In trouble Writer Every task fails. Its last 3 tasks ended as failed');
    expect((await http(`${each.url}/readyz`)).status).toBe(200);
  }
  await send10(front.url);
  for (const each of [server, front]) expect(await statusText(each)).toContain('The agent is up.');
});

test.skipIf(!CHROMIUM)(
  "in a browser, it fits 390 px, keeps others' text as text, and counts a web app but no page view",
  { timeout: 60_000 },
  async () => {
    const markup = (name) => `<img src=x><script>document.write("run")</script>${name.repeat(20)}`;
    const agent = await mockAgent({ card: { name: markup('agent') } }, works);
    const [up, down] = [`/${'unbroken'.repeat(12)}`, '/teams/customer-support/europe/refunds-and-returns'];
    const agents = new Map([
      [up, { source: agent.url }],
      [down, { source: await stoppedUrl() }],
    ]);
    const server = await watchedGateway(agents, { authenticate: () => markup('caller') });
    const { page, requests } = await visit(`${server.url}${up}/v1/tasks/absent`);
    await page.setViewportSize({ width: 390, height: 800 });
    const overflowing = () =>
      page.$$eval('body *', (all) =>
        all.filter((one) => one.getBoundingClientRect().right > 390).map((one) => one.outerHTML),
      );
    await page.goto(server.adminUrl);
    expect(await page.innerText('body')).toContain('No calls yet');
    expect(await overflowing()).toEqual([]);

    await page.goto(`${server.url}/healthz`);
    await page.evaluate((path) => fetch(`${path}/v1/tasks/absent`).then(({ status }) => status), up);
    await send03(server.url + down, { 'user-agent': markup('client') });
    for (let call = 0; call < 6; call++) await send10(server.url + up);
    requests.length = 0;
    await page.goto(server.adminUrl);
    const text = await page.innerText('body');
    expect(text).toContain('Not yet. 2 calls (25%) spoke 0.3');
    expect(text).toContain(markup('caller'));
    expect(text).toContain(markup('client'));
    expect(await page.locator('img, script').count()).toBe(0);
    expect(await overflowing()).toEqual([]);
    const height = async (kind) => (await page.locator(`.bars .${kind}`).boundingBox()).height;
    expect((await height('new')) / (await height('old'))).toBeCloseTo(3, 1);
    expect(requests).toHaveLength(1);
  },
);
