import { InMemoryRunner, LongRunningFunctionTool, node, SequentialAgent, Workflow } from '@google/adk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fromAdk, RemoteA2aAgent } from '../../src/index.ts';
import {
  calling,
  callsOf,
  compare,
  ours,
  responding,
  responseTo,
  saying,
  scripted,
  summaryOf,
  textsOf,
  theirs,
  tool,
  using,
  workflow,
} from '../support/adk.ts';
import { host } from '../support/hosting.ts';
import { collect } from '../support/http.ts';
import { stateOf } from '../support/scenarios.ts';

// Answers, files and questions are in test/resilience/adk.test.ts.

describe('sessions', () => {
  const authenticate = ({ headers }) => headers.authorization?.slice('Bearer '.length);
  /** Says how long its session is, and how often its user has called. */
  function counter() {
    function beforeModelCallback({ context: { state }, request }) {
      state.set('user:calls', state.get('user:calls', 0) + 1);
      return saying(`Seen ${request.contents.length}, call ${state.get('user:calls')}`);
    }
    return new InMemoryRunner({ agent: scripted('helper', () => [], { beforeModelCallback }) });
  }
  const ask = async (url, token, contextId) => (await new RemoteA2aAgent(url, { token, contextId }).send('Hi')).text;

  test('a caller is a user, and shares no session with another who names the same context', async () => {
    const { url, remote } = await host(fromAdk(counter()), { authenticate });
    expect(remote.card).toMatchObject({ name: 'helper', description: 'Helps' });
    expect([
      await ask(url, 'alice', 'one'),
      await ask(url, 'alice', 'one'),
      await ask(url, 'alice', 'two'),
      await ask(url, 'bob', 'one'),
    ]).toEqual(['Seen 1, call 1', 'Seen 3, call 2', 'Seen 1, call 3', 'Seen 1, call 1']);
  });

  test("anonymous callers do not share a user's state", async () => {
    const { url } = await host(fromAdk(counter()));
    expect([await ask(url), await ask(url)]).toEqual(['Seen 1, call 1', 'Seen 1, call 1']);
  });

  test.each([
    [undefined, 'Seen 1, call 1'],
    [({ caller, tenant }) => JSON.stringify([caller?.issuer, caller?.id, tenant]), 'Seen 1, call 3'],
  ])("a session of release 0.1.0 goes on, and with userId %# so does its user's state", async (userId, inNew) => {
    const runner = counter();
    const key = { appName: runner.appName, userId: '[null,"alice",null]', sessionId: 'old' };
    await runner.sessionService.createSession(key);
    await collect(runner.runAsync({ ...key, newMessage: { parts: [{ text: 'Hi' }] } }));
    const { url } = await host(fromAdk(runner, { userId }), { authenticate });
    expect([await ask(url, 'alice', 'old'), await ask(url, 'alice', 'new'), await ask(url, 'bob', 'old')]).toEqual([
      'Seen 3, call 2',
      inNew,
      'Seen 1, call 1',
    ]);
  });
});

describe('confirmations', () => {
  const ALLOWED = { runConfig: { allowRemoteToolConfirmation: true } };
  async function paused(options, Tool = tool) {
    const wipe = vi.fn(() => 'wiped');
    const remote = await ours(using(Tool('wipe', wipe, { requireConfirmation: true })), options);
    const outcome = await remote.send('Wipe it');
    return { wipe, remote, outcome, call: callsOf(outcome)[0] };
  }

  test('plain text leaves the task waiting, as on ADK', async () => {
    const agent = using(tool('wipe', () => 'wiped', { requireConfirmation: true }));
    const { our, their } = await compare(agent, async (remote) => [await remote.send('Hi'), await remote.send('yes')]);
    for (const [first, second] of [our, their]) {
      expect([stateOf(first), stateOf(second)]).toEqual(['INPUT_REQUIRED', 'INPUT_REQUIRED']);
      expect(callsOf(second)).toEqual(callsOf(first));
      expect(callsOf(first)).toMatchObject([
        { name: 'adk_request_confirmation', args: { originalFunctionCall: { name: 'wipe' } } },
      ]);
      expect(second.text).toContain(`No input provided for function call id ${callsOf(first)[0].id}`);
    }
    expect(our[0].text).toMatch(/^Please approve or reject the tool call wipe/);
  });

  test.each([
    [true, 'Heard {"result":"wiped"}', 1],
    [false, 'Heard {"error":"This tool call is rejected."}', 0],
  ])('after mistakes, confirmed: %s still counts, and only once', async (confirmed, text, runs) => {
    const { wipe, remote, call } = await paused(ALLOWED);
    for (const mistake of ['What?', responseTo({ id: 'other' }, { confirmed }), responseTo(call, 'yes')])
      expect(stateOf(await remote.send(mistake))).toBe('INPUT_REQUIRED');
    expect(summaryOf(await remote.send(responseTo(call, { confirmed })))).toEqual(['COMPLETED', text]);
    expect(summaryOf(await remote.send(responseTo(call, { confirmed: true })))).toEqual([
      'REJECTED',
      'No function call is waiting for a response with that id',
    ]);
    expect(wipe).toHaveBeenCalledTimes(runs);
  });

  test('a task whose session is gone, as after a restart, fails', async () => {
    const runner = new InMemoryRunner({ agent: using(tool('wipe', () => 'wiped', { requireConfirmation: true })) });
    const created = vi.spyOn(runner.sessionService, 'createSession');
    const remote = new RemoteA2aAgent((await host(fromAdk(runner, ALLOWED))).url);
    await remote.send('Wipe it');
    await runner.sessionService.deleteSession(created.mock.calls[0][0]);
    expect(summaryOf(await remote.send('yes'))).toEqual(['FAILED', expect.stringContaining('session')]);
  });

  test('a new task in the conversation gets the same question', async () => {
    const { wipe, remote, call } = await paused(ALLOWED);
    await remote.cancel();
    expect(callsOf(await remote.send('Hello'))).toEqual([call]);
    await remote.send(responseTo(call, { confirmed: true }));
    expect(wipe).toHaveBeenCalledTimes(1);
  });

  test.each([undefined, { remoteDelivered: false }, { plainTextToolConfirmation: true }])(
    "with the run config %j, a caller's approval fails the task, and the conversation goes on",
    async (runConfig) => {
      const { wipe, remote, call } = await paused({ runConfig });
      expect(stateOf(await remote.send('yes'))).toBe('INPUT_REQUIRED');
      const outcome = await remote.send(responseTo(call, { confirmed: true }));
      expect(summaryOf(outcome)).toEqual(['FAILED', expect.stringContaining('allowRemoteToolConfirmation')]);
      expect(summaryOf(await remote.send('Hello'))).toEqual(['COMPLETED', 'Heard Hello']);
      expect(wipe).not.toHaveBeenCalled();
    },
  );

  test("ADK's server completes such a task, though the tool has not run", async () => {
    const wipe = vi.fn();
    const remote = await theirs(using(tool('wipe', wipe, { requireConfirmation: true })));
    const outcome = await remote.send(responseTo(callsOf(await remote.send('Hi'))[0], { confirmed: true }));
    expect([stateOf(outcome), wipe.mock.calls]).toEqual(['COMPLETED', []]);
  });

  test.each([
    [' Yes ', 'COMPLETED', 1],
    ['no', 'COMPLETED', 0],
    ['yes, but wait', 'INPUT_REQUIRED', 0],
  ])('with plainTextToolConfirmation, %j gives %s', async (text, state, runs) => {
    const { wipe, remote } = await paused({ runConfig: { ...ALLOWED.runConfig, plainTextToolConfirmation: true } });
    expect([stateOf(await remote.send(text)), wipe.mock.calls.length]).toEqual([state, runs]);
  });

  test('a long-running tool is not asked for its result before it is confirmed', async () => {
    const Tool = (name, execute, config) =>
      new LongRunningFunctionTool({ name, description: name, execute, ...config });
    expect(callsOf((await paused(ALLOWED, Tool)).outcome)).toMatchObject([{ name: 'adk_request_confirmation' }]);
  });

  test('two at once must be answered together', async () => {
    const wipe = vi.fn(() => 'wiped');
    const both = responding([...calling('wipe').content.parts, ...calling('wipe').content.parts]);
    const respond = (contents) => (contents.length === 1 ? both : saying('Done'));
    const remote = await ours(
      scripted('helper', respond, { tools: [tool('wipe', wipe, { requireConfirmation: true })] }),
      ALLOWED,
    );
    const answers = callsOf(await remote.send('Hi')).map((call) => responseTo(call, { confirmed: true }));
    expect([stateOf(await remote.send(answers[0])), wipe.mock.calls.length]).toEqual(['INPUT_REQUIRED', 0]);
    expect([stateOf(await remote.send(answers)), wipe.mock.calls.length]).toEqual(['COMPLETED', 2]);
  });
});

describe('credentials', () => {
  const flow = {
    authorizationUrl: 'https://login.invalid/auth',
    tokenUrl: 'https://login.invalid/token',
    scopes: { read: 'Read' },
  };
  const OAUTH = {
    credentialKey: 'calendar',
    authScheme: { type: 'oauth2', flows: { authorizationCode: flow } },
    rawAuthCredential: {
      authType: 'oauth2',
      oauth2: {
        clientId: 'desk',
        clientSecret: 'SECRET-client',
        codeVerifier: 'SECRET-verifier',
        redirectUri: 'https://app.invalid/back',
      },
    },
  };
  const guarded = (config, use = (credential) => credential.oauth2?.accessToken ?? credential.apiKey) =>
    using(
      tool('read', (_, context) => {
        const credential = context.getAuthResponse(config);
        return credential ? use(credential) : context.requestCredential(config);
      }),
    );
  const guardedNode = () =>
    node((context) => `Heard ${JSON.stringify({ result: context.state.get('temp:calendar').oauth2.accessToken })}`, {
      name: 'read',
      authConfig: OAUTH,
      rerunOnResume: true,
    });
  const configOf = ({ args }) => args.auth_config ?? args.authConfig;

  /** A mock of `fetch` stands for the token server, since ADK calls none on loopback. Gives the forms that it gets. */
  function tokenServer() {
    const forms = [];
    vi.stubGlobal('fetch', async (url, { body }) => {
      expect(url).toBe(flow.tokenUrl);
      forms.push(Object.fromEntries(new URLSearchParams(body)));
      return Response.json({ access_token: 'token' });
    });
    onTestFinished(() => void vi.unstubAllGlobals());
    return forms;
  }

  /** As ADK's clients answer: the config that came, with the address that the browser was sent back to. */
  function signIn(call) {
    const config = structuredClone(configOf(call));
    const { oauth2 } = config.exchangedAuthCredential;
    oauth2.authResponseUri = `${oauth2.redirectUri}?code=granted&state=${oauth2.state}`;
    return responseTo(call, config);
  }

  test("the caller gets what it needs to sign in, where ADK's server also sends the secret", async () => {
    const { our, their } = await compare(guarded(OAUTH));
    const client = { clientId: 'desk', redirectUri: 'https://app.invalid/back' };
    const authUri = expect.stringMatching(/^https:\/\/login.invalid\/auth\?client_id=desk/);
    expect(configOf(callsOf(our)[0])).toEqual({
      ...OAUTH,
      rawAuthCredential: { authType: 'oauth2', oauth2: client },
      exchangedAuthCredential: { authType: 'oauth2', oauth2: { ...client, authUri, state: expect.any(String) } },
    });
    expect(summaryOf(our)).toEqual(['INPUT_REQUIRED', expect.stringMatching(/^Sign in at https:\/\/login.invalid/)]);
    expect([stateOf(their), JSON.stringify(their.task).includes('SECRET-client')]).toEqual(['INPUT_REQUIRED', true]);
  });

  test.each([
    ['an API key', { apiKey: 'SECRET' }],
    [
      'a password',
      { http: { scheme: 'basic', credentials: { password: 'SECRET' }, additionalHeaders: { a: 'SECRET' } } },
    ],
    ['a service account', { serviceAccount: { serviceAccountCredential: { privateKey: 'SECRET' } } }],
    ['tokens', { oauth2: { accessToken: 'SECRET', refreshToken: 'SECRET', idToken: 'SECRET', authCode: 'SECRET' } }],
    ['fields in snake case', { oauth2: { client_id: 'desk', client_secret: 'SECRET' } }],
    ['fields that ADK may yet add', { later: 'SECRET', oauth2: { later: 'SECRET', state: { later: ['SECRET'] } } }],
  ])('%s stays on the server', async (_, credential) => {
    const config = {
      credentialKey: 'key',
      later: 'SECRET',
      authScheme: { type: 'http', scheme: 'basic', 'x-later': 'SECRET' },
      rawAuthCredential: credential,
      exchangedAuthCredential: credential,
    };
    const steps = await collect((await ours(guarded(config))).stream('Hi'));
    expect(configOf(callsOf(steps.at(-1))[0]).authScheme).toEqual({ type: 'http', scheme: 'basic' });
    expect(JSON.stringify(steps)).not.toContain('SECRET');
  });

  test.each([
    ['a tool', () => guarded(OAUTH)],
    ["a workflow's node", () => workflow(guardedNode())],
    [
      'a workflow that shows its input',
      () => {
        const [show, read] = [node((_, input) => JSON.stringify(input), { name: 'show' }), guardedNode()];
        async function dynamicEntry(context, input) {
          await context.runNode(read);
          await context.runNode(show, input);
        }
        return new Workflow({ name: 'flow', dynamicEntry });
      },
    ],
  ])('%s gets its token, once, and the caller never sees the secret', async (_, make) => {
    const forms = tokenServer();
    const remote = await ours(make());
    const [call] = callsOf(await remote.send('Hi'));
    expect(callsOf(await remote.send('What?'))).toEqual([call]);
    const outcome = await remote.send(signIn(call));
    expect([stateOf(outcome), textsOf(outcome)]).toEqual([
      'COMPLETED',
      expect.arrayContaining(['Heard {"result":"token"}']),
    ]);
    expect(JSON.stringify(outcome.task)).not.toContain('SECRET');
    expect(stateOf(await remote.send(signIn(call)))).toBe('REJECTED');
    expect(forms).toMatchObject([
      { code: 'granted', client_secret: 'SECRET-client', code_verifier: 'SECRET-verifier' },
    ]);
  });

  test('a later agent of a sequence gets its token if the runner is resumable', async () => {
    tokenServer();
    const respond = (contents) => {
      const result = contents.at(-1).parts[0].functionResponse?.response.result;
      return result ? saying(`Heard ${result}`) : calling('read');
    };
    const subAgents = [
      scripted('first', () => saying('First')),
      scripted('next', respond, { tools: guarded(OAUTH).tools }),
    ];
    const runner = new InMemoryRunner({
      agent: new SequentialAgent({ name: 'all', subAgents }),
      resumabilityConfig: { isResumable: true },
    });
    const remote = new RemoteA2aAgent((await host(fromAdk(runner))).url);
    const outcome = await remote.send(signIn(callsOf(await remote.send('Hi'))[0]));
    expect(summaryOf(outcome)).toEqual(['COMPLETED', 'First\nHeard token']);
  });

  test("a caller's own API key reaches the tool", async () => {
    const remote = await ours(
      guarded({ credentialKey: 'key', authScheme: { type: 'apiKey', in: 'header', name: 'X-Key' } }),
    );
    const [call] = callsOf(await remote.send('Hi'));
    const outcome = await remote.send(
      responseTo(call, { exchangedAuthCredential: { authType: 'apiKey', apiKey: 'mine' } }),
    );
    expect(summaryOf(outcome)).toEqual(['COMPLETED', 'Heard {"result":"mine"}']);
  });
});
