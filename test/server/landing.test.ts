import { existsSync } from 'node:fs';
import { join } from 'node:path';
import express from 'express';
import { describe, expect, test } from 'vitest';
import { apiKeyAuth, connect, toA2a } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { scratchFolder, startProcess } from '../support/cli.ts';
import { host } from '../support/hosting.ts';
import { http, quiet, rpc } from '../support/http.ts';
import { cardFor, closing, mockAgent, startGateway } from '../support/mock-agent.ts';

const echo = ({ text }) => `You said: ${text}`;
const BROWSER = { accept: 'text/html,application/xhtml+xml,*/*;q=0.8' };
const browse = (url, headers) => http(url, { headers: { ...BROWSER, ...headers } });
const skill = (fields) => ({ id: 's', name: 'Forecast', description: 'Tells the weather', tags: [], ...fields });

/** Runs each command on the agent's page in a shell, and gives the answers. */
async function runCommands(url, env, cwd) {
  const commands = [...(await browse(url)).text.matchAll(/<pre>(.*?)<\/pre>/gs)];
  const runs = commands.map(([, markup]) => {
    const command = markup.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
    return startProcess('sh', ['-c', command], { env: { no_proxy: '*', ...env }, cwd }).exited;
  });
  return (await Promise.all(runs)).map(({ stdout }) => JSON.parse(stdout));
}

describe("an agent's page", () => {
  test('is for browsers alone', async () => {
    const { url } = await host(echo, { card: { skills: [skill()] } });
    const page = await browse(url);
    expect(page).toMatchObject({
      status: 200,
      headers: { vary: 'Accept', 'content-type': 'text/html; charset=utf-8' },
    });
    expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; style-src 'sha256-/);
    expect(page.text).toContain('Tells the weather');
    expect(page.text).toContain(`href="${url}/.well-known/agent-card.json"`);
    for (const accept of ['*/*', 'application/json', 'text/html;q=0, */*'])
      expect((await browse(url, { accept })).status).toBe(405);
  });

  test('has a command for each version that is served, and each gets its answer', async () => {
    const card = {
      skills: [skill({ examples: ["What's the weather?"] })],
      capabilities: { extensions: [{ uri: 'https://example.com/ext/v1', required: true }] },
    };
    const { url } = await host(echo, { card, authenticate: apiKeyAuth({ alice: 'k e$y' }) });
    const artifacts = [{ parts: [{ text: "You said: What's the weather?" }] }];
    expect(await runCommands(url, { API_KEY: 'k e$y' })).toMatchObject([
      { result: { task: { status: { state: 'TASK_STATE_COMPLETED' }, artifacts } } },
      { result: { kind: 'task', status: { state: 'completed' }, artifacts } },
    ]);
    const retired = await host(echo, { versions: ['1.0'] });
    expect(await runCommands(retired.url)).toHaveLength(1);
  });

  const apiKey = (location) => ({ apiKeySecurityScheme: { location, name: 'key' } });
  test.each([
    [{ httpAuthSecurityScheme: { scheme: 'bearer' } }, ({ headers }) => headers.authorization === 'Bearer t'],
    [
      { httpAuthSecurityScheme: { scheme: 'Basic' } },
      ({ headers }) => headers.authorization === `Basic ${btoa('u:p')}`,
    ],
    [apiKey('query'), ({ query }) => query.get('key') === 'k'],
    [apiKey('cookie'), ({ headers }) => headers.cookie === 'key=k'],
  ])('presents the credentials for %j', async (scheme, isRight) => {
    const authenticate = Object.assign((request) => isRight(request) && 'alice', { securitySchemes: { scheme } });
    const { url } = await host(echo, { authenticate, versions: ['1.0'] });
    const [answer] = await runCommands(url, { TOKEN: 't', USER_AND_PASSWORD: 'u:p', API_KEY: 'k' });
    expect(answer).toHaveProperty('result.task');
  });

  test.each(['application/json', 'image/*'])('sends an agent that takes only %s such a part', async (mode) => {
    const { url } = await host(echo, { card: { defaultInputModes: [mode] }, versions: ['0.3'] });
    expect(await runCommands(url)).toMatchObject([{ result: { status: { state: 'completed' } } }]);
  });

  test("keeps a card's text from acting in the page or in the shell", async () => {
    const text = `"'><script>$(touch ran)\`touch ran\``;
    const card = {
      name: text,
      description: text,
      version: text,
      documentationUrl: 'javascript:alert(1)',
      provider: { organization: text, url: `https://example.com/${text}` },
      skills: [skill({ name: text, description: text, tags: [text], examples: [text] })],
      capabilities: { extensions: [{ uri: text, required: true }] },
      securitySchemes: { key: { apiKeySecurityScheme: { location: 'header', name: text } } },
    };
    const { url } = await startGateway((await mockAgent({ card }, (call) => call.result({}))).url);
    const page = await browse(url);
    expect(page.status).toBe(200);
    expect(page.text).not.toMatch(/<script|href="javascript/);
    const cwd = scratchFolder();
    expect(await runCommands(url, {}, cwd)).toHaveLength(2);
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  });

  test("leaves an application's own front page alone", async () => {
    const { handler } = closing(toA2a({ card: { name: 'Echo', description: 'Echoes' }, run: echo }, { log: quiet }));
    const app = express()
      .use(handler)
      .get('/', (_request, response) => response.send('Our shop'));
    expect((await browse(closing(await listen(app)).url)).text).toBe('Our shop');
  });
});

describe("a fleet's root", () => {
  const named = async (name) => (await mockAgent({ card: { name } }, (call) => call.result({}))).url;
  const pathsAt = async (url, headers) => (await http(url, { headers })).json.agents.map(({ path }) => path);
  const authenticate = apiKeyAuth({ alice: 'a', bob: 'b' });

  test('lists an agent with an allow list only to those on it, and no error names it', async () => {
    const agents = new Map([
      ['/weather', { source: await named('Weather') }],
      ['/payroll', { source: await named('Payroll'), allow: ['alice'] }],
    ]);
    const { url } = await startGateway(agents, { authenticate });
    expect((await http(url)).json.agents).toMatchObject([
      { name: 'Weather', url: `${url}/weather`, cardUrl: `${url}/weather/.well-known/agent-card.json` },
    ]);
    expect(await pathsAt(url, { 'x-api-key': 'a' })).toEqual(['/payroll', '/weather']);
    expect((await browse(url, { 'x-api-key': 'a' })).text).toContain(`href="${url}/payroll"`);
    for (const headers of [{}, { 'x-api-key': 'b' }, { 'x-api-key': 'wrong' }]) {
      const answers = [
        await http(url, { headers }),
        await browse(url, headers),
        await http(`${url}/nowhere`, { headers }),
        await http(`${url}/.well-known/agent-card.json`, { headers }),
        await rpc(url, 'GetTask', { id: 'x' }, headers),
      ];
      expect(answers.map(({ status }) => status)).toEqual([200, 200, 404, 404, 404]);
      expect(answers.map(({ text }) => text).join()).not.toMatch(/payroll/i);
    }
    const { json } = await http(`${url}/weather/nowhere`);
    expect((await http(url + json.message.split(' ').at(-1))).json.name).toBe('Weather');
    await expect(connect(url)).rejects.toThrow(new RegExp(`Use one of: ${url}/weather$`));
  });

  test('does not give out the card of a lone agent that has an allow list', async () => {
    const agents = new Map([['/payroll', { source: await named('Payroll'), allow: ['alice'] }]]);
    const { url } = await startGateway(agents, { authenticate });
    expect((await http(`${url}/.well-known/agent-card.json`)).status).toBe(404);
    await expect(connect(url)).rejects.toThrow(/shows none to this caller/);
  });

  test("leaves out a private card, passes nobody's token on, and does not wait for a hung agent", async () => {
    const tokens = [];
    let status = 401;
    const locked = await listen(({ headers }, response) => {
      tokens.push(headers.authorization);
      response.writeHead(status).end();
    });
    const agents = new Map([
      ['/weather', { source: await named('Weather') }],
      ['/private', { source: closing(locked).url }],
      ['/hung', { source: closing(await listen(() => {})).url }],
    ]);
    const { url } = await startGateway(agents);
    const { json } = await http(url, { headers: { authorization: 'Bearer for-another-agent' } });
    expect(json.agents.map(({ path, name }) => [path, name])).toEqual([
      ['/hung', undefined],
      ['/weather', 'Weather'],
    ]);
    expect(new Set(tokens)).toEqual(new Set([undefined]));
    expect(await browse(`${url}/private`)).toMatchObject({ status: 401, text: expect.stringContaining('is private') });
    status = 500;
    expect(await pathsAt(url)).toEqual(['/hung', '/weather']);
  });

  test("is an agent's page, with the rest below, where an agent has that path", async () => {
    const agents = new Map([
      ['', { source: cardFor('1.0', await named('Main')) }],
      ['/weather', { source: await named('Weather') }],
    ]);
    const { url } = await startGateway(agents, { publicUrl: 'https://example.com/agents' });
    expect((await browse(url)).text).toMatch(/Other agents.*href="https:\/\/example.com\/agents\/weather"/s);
    expect(await pathsAt(url)).toEqual(['/', '/weather']);
  });
});
