import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { apiKeyAuth } from '../../src/index.ts';
import { HTTP_WIRES } from '../peers/index.js';
import { listen } from '../peers/listen.js';
import { CHROMIUM, visit } from '../support/browser.ts';
import { ROOT, runCli, scratchFolder, startServer } from '../support/cli.ts';
import { host } from '../support/hosting.ts';
import { closing, mockAgent } from '../support/mock-agent.ts';

async function fleetOf(agents, settings = {}, env = {}) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'agents.json'), JSON.stringify({ ...settings, agents }));
  return (await startServer(['gateway', '--config', 'agents.json'], { cwd, env })).url;
}

async function deadUrl() {
  const server = await listen();
  await server.close();
  return server.url;
}

test.skipIf(!CHROMIUM)('our client calls from an allowed page on every wire, and not from another', async () => {
  const { outputFiles } = await build({
    entryPoints: [join(ROOT, 'dist/entries/client.js')],
    bundle: true,
    write: false,
    format: 'iife',
    globalName: 'a2a',
  });
  const site = async () =>
    closing(
      await listen(({ url }, response) =>
        url === '/client.js'
          ? response.setHeader('content-type', 'text/javascript').end(outputFiles[0].text)
          : response.setHeader('content-type', 'text/html').end('<script src="/client.js"></script>'),
      ),
    );
  const [allowed, other] = [await site(), await site()];
  let runs = 0;
  const agent = await host(async function* () {
    runs++;
    yield 'one ';
    yield 'two';
  });
  const settings = { corsOrigin: ['https://app.example', `${allowed.url.toUpperCase()}/`], rateLimit: '12/h' };
  const url = `${await fleetOf({ count: agent.url }, settings, { A2A_INTEROP_API_KEYS: 'alice:a' })}/a2a/count`;

  const { page } = await visit(allowed.url);
  const call = (options, source = url) =>
    page.evaluate(
      async ([source, options]) => {
        const ask = () => ({ message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text: 'hi' }] } });
        try {
          const remote = await globalThis.a2a.connect(source, options);
          const { task } = await remote.sendMessage(ask());
          let streamed = '';
          for await (const { artifactUpdate } of remote.sendStreamingMessage(ask()))
            streamed += artifactUpdate?.artifact.parts[0].text ?? '';
          return { streamed, state: (await remote.getTask({ id: task.id })).status.state };
        } catch ({ code, headers }) {
          return { code, headers };
        }
      },
      [source, options],
    );
  const headers = { authorization: 'Bearer a' };
  for (const wire of HTTP_WIRES)
    expect(await call({ ...wire, headers })).toEqual({ streamed: 'one two', state: 'TASK_STATE_COMPLETED' });
  expect(await call({})).toEqual({ code: 'UNAUTHENTICATED', headers: { 'www-authenticate': 'Bearer' } });
  expect(await call({ headers })).toEqual({ code: 'RATE_LIMITED', headers: { 'retry-after': expect.any(String) } });

  // With the card in hand, so that the call itself is what the browser stops.
  const open = await host(() => `${runs++}`, { corsOrigins: [allowed.url] });
  const card = await (await fetch(`${open.url}/.well-known/agent-card.json`)).json();
  await page.goto(other.url);
  for (const source of [url, card]) expect(await call({ headers }, source)).toMatchObject({ code: 'UNAVAILABLE' });
  expect(runs).toBe(8);
});

test("check on a fleet's root checks each agent, and send says where they are", async () => {
  const { url: up } = await host(({ text }) => text);
  const url = await fleetOf({ up, down: await deadUrl() });
  const json = await runCli(['check', url, '--json']);
  expect(json.status).toBe(1);
  expect(JSON.parse(json.stdout)).toMatchObject({
    ok: false,
    agents: [
      { url: `${url}/a2a/down`, ok: false, findings: [{ code: 'unreachable' }] },
      { url: `${url}/a2a/up`, ok: true, findings: [] },
    ],
  });
  const { stdout } = await runCli(['check', url]);
  expect(stdout).toContain(`failed  ${url}/a2a/down\npassed  ${url}/a2a/up\n\n1 of 2 agents failed.`);
  expect(await runCli(['send', url, 'hi'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`Use one of: ${url}/a2a/down, ${url}/a2a/up`),
  });

  const guarded = { one: { url: up, allow: 'alice' }, two: { url: up, allow: 'alice' } };
  const hidden = await fleetOf(guarded, {}, { A2A_INTEROP_API_KEYS: 'alice:a' });
  expect(await runCli(['check', hidden])).toMatchObject({ status: 1, stdout: expect.stringContaining('shows none') });
  expect(await runCli(['check', hidden, '--send', '--header', 'X-API-Key: a'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('2 of 2 agents passed.'),
  });
});

test.skipIf(!CHROMIUM)('no page overflows at 390 px or loads anything, and a failing report is red', async () => {
  const long = 'Unbroken'.repeat(15);
  const skills = [{ id: 's', name: long, description: long, tags: [long], examples: [long] }];
  const card = { name: long, description: long, skills, documentationUrl: `https://example.com/${long}` };
  const agent = await host(({ text }) => text, { card, authenticate: apiKeyAuth({ alice: 'a' }) });
  const old = await mockAgent({ version: '0.3', card: { securitySchemes: { [long]: {} } } }, (call) =>
    call.error({ code: -32001, message: 'Task not found' }),
  );
  const fleet = await fleetOf({ [long]: agent.url, down: await deadUrl() });
  const folder = scratchFolder();
  const reports = [];
  for (const url of [agent.url, old.url, fleet]) {
    const file = join(folder, `${reports.length}.html`);
    await runCli(['check', url, '--html', file]);
    reports.push(pathToFileURL(file).href);
  }

  const { page, requests } = await visit('about:blank');
  await page.setViewportSize({ width: 390, height: 800 });
  const pages = [agent.url, fleet, `${fleet}/a2a/down`, ...reports];
  const verdicts = [];
  for (const url of pages) {
    await page.goto(url);
    const { overflowing, margin, verdict } = await page.evaluate(() => {
      const banner = document.querySelector('.verdict');
      const [red, green] = banner ? getComputedStyle(banner).backgroundColor.match(/\d+/g).map(Number) : [];
      return {
        overflowing: [...document.querySelectorAll('body, body *')]
          .filter((each) => each.getBoundingClientRect().right > 390 || each.scrollWidth > each.clientWidth + 1)
          .map(({ tagName }) => tagName),
        margin: getComputedStyle(document.body).marginTop,
        verdict: banner && `${banner.firstChild.textContent} ${red > green ? 'red' : 'green'}`,
      };
    });
    // The margin shows that the policy let the page's own style through.
    expect({ url, overflowing, margin }).toEqual({ url, overflowing: [], margin: '0px' });
    if (verdict) verdicts.push(verdict);
  }
  expect(verdicts).toEqual(['✓ Passed green', '✗ Failed red', '✗ Failed red']);
  expect(requests).toHaveLength(pages.length);
});
