import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import {
  artifact,
  failed,
  fromAiSdk,
  inputRequired,
  RemoteA2aAgent,
  reply,
  sqliteStore,
  toA2a,
  toAiSdkTool,
  toModelMessages,
} from '../../src/index.ts';
import { answering, calling, calls, ends, lastPrompt, says, scriptedModel, toolOutputs } from '../support/ai-sdk.ts';
import { scratchFolder } from '../support/cli.ts';
import { aborted } from '../support/hosting.ts';
import { quiet } from '../support/http.ts';
import { closing } from '../support/mock-agent.ts';
import { stateOf } from '../support/scenarios.ts';

const PNG = { raw: 'AAEC', mediaType: 'image/png', filename: 'a.png' };
const PDF = { raw: 'AwQF', mediaType: 'application/pdf', filename: 'invoice.pdf' };
const inputSchema = z.object({ amount: z.number().optional() });
const partsOf = ({ task }) => task.artifacts?.map(({ parts }) => parts);
const summaryOf = (outcome) => [stateOf(outcome), outcome.text];

/** Hosts `run` with no socket. `client()` gives a new conversation with it. */
function hostInProcess(run, { card, ...options } = {}) {
  const hosted = closing(
    toA2a({ card: { name: 'Test', description: 'Tests', ...card }, run }, { log: quiet, ...options }),
  );
  const fetch = (url, init) => hosted.fetch(new Request(url, init));
  return { hosted, client: (more) => new RemoteA2aAgent('http://localhost', { fetch, ...more }) };
}

/** The adapter's tests, on one major of the AI SDK. */
export function describeAiSdk(sdk) {
  const { ai, major, fileData } = sdk;

  /** An agent as the docs show it. `settings` are for `streamText`, and may be a function of the turn. */
  function start(steps, settings = {}, { messageOptions, ...options } = {}) {
    const model = scriptedModel(sdk, steps);
    async function* run(turn) {
      const messages = await toModelMessages(turn, messageOptions);
      const own = typeof settings === 'function' ? await settings(turn) : settings;
      const common = { model, messages, abortSignal: turn.signal, stopWhen: ai.stepCountIs(5), maxRetries: 0 };
      yield* fromAiSdk(ai.streamText({ ...common, onError() {}, ...own }), turn);
    }
    const { hosted, client } = hostInProcess(run, options);
    return { model, hosted, client, caller: client() };
  }

  describe('fromAiSdk', () => {
    const tools = { look: { inputSchema, execute: () => 'secret' }, manual: { inputSchema } };
    /** As the first release's docs had it, with no turn. */
    function send(steps, settings) {
      const model = scriptedModel(sdk, steps);
      const common = { model, tools, stopWhen: ai.stepCountIs(3), maxRetries: 0, onError() {} };
      const run = ({ text, signal }) =>
        fromAiSdk(ai.streamText({ ...common, prompt: text, abortSignal: signal, ...settings }));
      return hostInProcess(run).client().send('Weather?');
    }

    test('keeps text, files and sources, and not reasoning', async () => {
      const source = { type: 'source', sourceType: 'url', id: 's', url: 'https://example.com/a', title: 'A' };
      const outcome = await send([
        [
          { type: 'reasoning-start', id: 'r' },
          { type: 'reasoning-delta', id: 'r', delta: 'secret' },
          source,
          ...says('Sunny ', 'to'),
          ...says('day'),
          { ...source, id: 'again', providerMetadata: { any: { key: 'secret' } } },
          { type: 'source', sourceType: 'document', id: 'd', title: 'B', mediaType: 'application/pdf' },
          { type: 'file', mediaType: 'image/png', data: fileData('AAEC') },
          ends(),
        ],
      ]);
      const sources = [
        { sourceType: 'url', url: source.url, title: 'A' },
        { sourceType: 'document', title: 'B', mediaType: 'application/pdf' },
      ];
      expect(summaryOf(outcome)).toEqual(['COMPLETED', 'Sunny today']);
      expect(partsOf(outcome).slice(1)).toEqual([[{ raw: 'AAEC', mediaType: 'image/png' }], [{ data: { sources } }]]);
    });

    test.runIf(major === 7)('keeps the source of a citation', async () => {
      const source = { sourceType: 'url', url: 'https://example.com/a' };
      const end = { type: 'text-end', id: 't', citations: [{ source: { type: 'source', id: 's', ...source } }] };
      expect(partsOf(await send([[...says('Sunny').slice(0, -1), end, ends()]]))[1]).toEqual([
        { data: { sources: [source] } },
      ]);
    });

    test("sets steps apart, and the text around a provider's own tool", async () => {
      const search = calls('search', {}, { providerExecuted: true, dynamic: true });
      const found = { type: 'tool-result', toolCallId: search.toolCallId, toolName: 'search', result: 'secret' };
      const outcome = await send([
        calling(says('Looking.'), calls('look')),
        [...says('Searching.'), search, found, ...answering('Sunny.')],
      ]);
      expect(summaryOf(outcome)).toEqual(['COMPLETED', 'Looking.\n\nSearching.\n\nSunny.']);
      expect(JSON.stringify(outcome)).not.toContain('secret');
    });

    const fail = () => {
      throw new Error('secret');
    };
    test.each([
      ['length', [[...says('Sun'), ends('length')]], /token limit/],
      ['a content filter', [[...says('Sun'), ends('content-filter')]], /content filter/],
      ['no finish', [says('Sun')], /before it was complete/],
      ['an unknown reason', [[...says('Sun'), ends('other', 'OTHER')]], /before it was complete/],
      ['a tool with no execute', [calling(calls('manual'))], /no result/],
      ['such a tool and "stop"', [[calls('manual'), ends()]], /no result/],
      ['the limit of steps', [1, 2, 3].map(() => calling(calls('look'))), /limit of steps/],
      ['that limit and "stop"', [1, 2, 3].map(() => [calls('look'), ends()]), /limit of steps/],
      ['the reason "error"', [[...says('Sun'), ends('error')]], /^The agent failed$/],
      ['an error part', [[...says('Sun'), { type: 'error', error: new Error('secret') }]], /^The agent failed$/],
      ['a refused request', [fail], /^The agent failed$/],
      ['an empty stream', [[]], /^The agent failed$/],
    ])('fails an answer that ends by %s', async (_, steps, reason) => {
      expect(summaryOf(await send(steps))).toEqual(['FAILED', expect.stringMatching(reason)]);
    });

    test.each([
      ["a server's own word for the end", [[...says('Sunny'), ends('other', 'eos')]]],
      ['a bad tool call that the model got over', [calling(calls('unknown')), answering('Sunny')]],
    ])('completes after %s', async (_, steps) => expect(summaryOf(await send(steps))).toEqual(['COMPLETED', 'Sunny']));

    test.runIf(major === 7).each([
      ['approved', 1],
      ['denied', 0],
    ])("goes on when the server's policy says %s", async (look, runs) => {
      const execute = vi.fn(() => 'ok');
      const settings = { tools: { look: { inputSchema, execute } }, toolApproval: { look } };
      expect(summaryOf(await send([calling(calls('look')), answering('Done')], settings))).toEqual([
        'COMPLETED',
        'Done',
      ]);
      expect(execute).toHaveBeenCalledTimes(runs);
    });

    test('asks for no approval unless it has the turn', async () => {
      const guarded = { look: { ...tools.look, needsApproval: true } };
      expect(summaryOf(await send([calling(calls('look'))], { tools: guarded }))).toEqual([
        'FAILED',
        'The agent failed',
      ]);
    });
  });

  describe('approvals', () => {
    const refunding = (amount = 20) => calling(calls('refund', { amount }));
    function guard() {
      const execute = vi.fn(({ amount }) => `Refunded ${amount}`);
      const tools = {
        refund: { inputSchema, execute, needsApproval: major === 6 },
        look: { inputSchema, execute: vi.fn(() => 'secret') },
      };
      const settings = {
        tools,
        experimental_toolApprovalSecret: 'key',
        ...(major === 7 && { toolApproval: { refund: 'user-approval' } }),
      };
      return { settings, refunds: () => execute.mock.calls.map(([{ amount }]) => amount) };
    }
    const requestsOf = ({ task }) => task.status.message.parts.slice(1).map(({ data }) => data);

    test('a yes resumes after a restart, with the earlier steps, which no caller sees', async () => {
      const { settings, refunds } = guard();
      const file = join(scratchFolder(), 'tasks.db');
      const first = start([answering('Hello'), calling(calls('look')), refunding()], settings, {
        store: await sqliteStore(file),
      });
      await first.caller.send('Hi');
      const asked = await first.caller.send(['Refund this', PNG]);
      expect(summaryOf(asked)).toEqual(['INPUT_REQUIRED', 'Approve refund({"amount":20})?\nAnswer yes or no.']);
      expect(refunds()).toEqual([]);
      await first.hosted.close();

      const { caller, model } = start([answering('Done'), answering('Bye')], settings, {
        store: await sqliteStore(file),
      });
      const done = await caller.send({ parts: [{ text: ' Yes. ' }], taskId: asked.task.id });
      expect([...summaryOf(done), refunds()]).toEqual(['COMPLETED', 'Done', [20]]);
      const request = ['user: Hi', 'assistant: Hello', 'user: Refund this', 'user: file image/png'];
      expect(lastPrompt(model)).toEqual([
        ...request,
        'assistant: tool-call look',
        'tool: tool-result look secret',
        'assistant: tool-call refund',
        'tool: tool-result refund Refunded 20',
      ]);
      expect(settings.tools.look.execute).toHaveBeenCalledTimes(1);
      expect(JSON.stringify([asked, done])).not.toMatch(/secret|signature/);

      await caller.send('yes');
      expect(lastPrompt(model)).toEqual([
        ...request,
        `assistant: ${asked.text}`,
        'user:  Yes. ',
        'assistant: Done',
        'user: yes',
      ]);
      expect(refunds()).toEqual([20]);
    });

    test.each([
      ['its id', ({ approvalId }) => ({ data: { approvalId, approved: true } }), [20]],
      ['the request, approved', (request) => ({ data: { ...request, approved: true } }), [20]],
      ['a bare approval', () => ({ data: { approved: true } }), [20]],
      ['no', () => 'No', []],
      ['a denial', ({ approvalId }) => ({ data: { approvalId, approved: false } }), []],
      ['a condition', () => 'yes, but only 5', []],
      ['a condition in another part', () => ['yes', { data: { amount: 5 } }], []],
      ['a question', () => 'yes?', []],
      ['nothing', () => '', []],
      ['both', () => ['no', { data: { approved: true } }], []],
      ['a string for a boolean', () => ({ data: { approved: 'false' } }), []],
      ['another id', () => ({ data: { approvalId: 'other', approved: true } }), []],
      ['other arguments', (request) => ({ data: { ...request, input: { amount: 999 }, approved: true } }), []],
    ])('an answer runs the tool only if it clearly approves: %s', async (_, answer, expected) => {
      const { settings, refunds } = guard();
      const { caller } = start([refunding(), answering('Done')], settings);
      const [request] = requestsOf(await caller.send('Refund'));
      expect([stateOf(await caller.send(answer(request))), refunds()]).toEqual(['COMPLETED', expected]);
    });

    test('the model reads an unclear answer, and may ask again', async () => {
      const { settings, refunds } = guard();
      const { caller, model } = start([refunding(), refunding(5), answering('Done')], settings, {
        messageOptions: { limit: 1 },
      });
      await caller.send('Refund');
      expect((await caller.send('Make it 5')).text).toContain('{"amount":5}');
      await caller.send(['yes', PNG]);
      expect(refunds()).toEqual([5]);
      expect(lastPrompt(model)).toEqual([
        'user: Refund',
        'assistant: tool-call refund',
        expect.stringMatching(/^tool: .*no clear yes or no/),
        'user: Make it 5',
        'user: file image/png',
        'assistant: tool-call refund',
        'tool: tool-result refund Refunded 5',
      ]);
    });

    test('of several calls, only those that are named run, and each gets one result', async () => {
      const { settings, refunds } = guard();
      const step = calling(
        [1, 2, 3].map((amount) => calls('refund', { amount })),
        calls('look'),
      );
      const { caller, model } = start([step, answering('Done')], settings);
      const [one, two] = requestsOf(await caller.send('Refund'));
      const outcome = await caller.send([
        { data: { approvalId: one.approvalId, approved: false, reason: 'Too late' } },
        { data: { approvalId: two.approvalId, approved: true } },
      ]);
      expect([stateOf(outcome), refunds()]).toEqual(['COMPLETED', [2]]);
      expect(toolOutputs(model).map(({ value, reason }) => value ?? reason)).toEqual([
        'secret',
        'Too late',
        expect.stringMatching(/no clear/),
        'Refunded 2',
      ]);
    });

    test("the decision on a provider's own tool goes to the provider", async () => {
      const call = calls('mcp', {}, { providerExecuted: true, dynamic: true });
      const request = { type: 'tool-approval-request', approvalId: 'a', toolCallId: call.toolCallId };
      const { caller, model } = start([calling(call, request), answering('Done')]);
      expect(stateOf(await caller.send('Go'))).toBe('INPUT_REQUIRED');
      expect(stateOf(await caller.send('yes'))).toBe('COMPLETED');
      expect(lastPrompt(model).at(-1)).toBe('tool: tool-approval-response true');
    });

    test("a yes to the agent's own later question approves nothing, and one approval serves one model call", async () => {
      const { settings, refunds } = guard();
      const model = scriptedModel(sdk, [refunding(1), refunding(2), answering('Done'), answering('Again')]);
      const agent = new ai.ToolLoopAgent({ model, ...settings });
      const { client } = hostInProcess(async function* (turn) {
        if (turn.text === 'Help') return yield inputRequired('Do you want the manual?');
        for (const _ of [1, 2]) yield* fromAiSdk(agent.stream({ messages: await toModelMessages(turn) }), turn);
      });
      const caller = client();
      for (const text of ['Refund', 'Help', 'yes']) await caller.send(text);
      expect(refunds()).toEqual([]);
      expect([stateOf(await caller.send('yes')), refunds()]).toEqual(['COMPLETED', [2]]);
    });

    test.runIf(major === 7)("files in a tool's result outlast the pause", async () => {
      const { settings } = guard();
      const value = [
        { type: 'data', data: Uint8Array.of(0, 1, 2) },
        { type: 'url', url: new URL('https://example.com/a') },
      ].map((data) => ({ type: 'file', mediaType: 'image/png', data }));
      settings.tools.look.toModelOutput = () => ({ type: 'content', value });
      const { caller, model } = start([calling(calls('look')), refunding(), answering('Done')], settings);
      await caller.send('Refund');
      await caller.send('yes');
      expect(toolOutputs(model)[0].value.map(({ data }) => data)).toEqual([
        { type: 'data', data: 'AAEC' },
        value[1].data,
      ]);
    });
  });

  describe('toModelMessages', () => {
    const link = { url: 'https://example.com/a.png', mediaType: 'image/png' };
    const named = `user: [File {"mediaType":"image/png","url":"${link.url}"}]`;

    test("gives one caller's conversation, with its files and data", async () => {
      const drawing = [{ type: 'file', mediaType: 'image/png', data: fileData('AAEC') }, ...answering('Seen')];
      const { client, model } = start(
        [drawing, answering('Hi'), answering('Yes')],
        {},
        { authenticate: ({ headers }) => headers.authorization },
      );
      const [alice, bob] = ['alice', 'bob'].map((token) => client({ token, contextId: 'same' }));
      const csv = { raw: Buffer.from('né,1').toString('base64'), mediaType: 'text/csv' };
      await alice.send(['Look', PDF, { data: { id: 2n ** 60n } }, csv, { raw: 'AAEC', filename: 'a.zip' }, link]);
      await bob.send('');
      expect(lastPrompt(model)).toEqual(['user: [Empty message]']);
      await alice.send('Sure?');
      expect(lastPrompt(model)).toEqual([
        'user: Look',
        'user: file application/pdf',
        'user: {"id":1152921504606846976}',
        'user: [File {"mediaType":"text/csv"}]\nné,1',
        'user: [File {"name":"a.zip"}]',
        named,
        'assistant: file image/png',
        'assistant: [File {"mediaType":"image/png"}]\n\nSeen',
        'user: Sure?',
      ]);
      expect(model.doStreamCalls[2].prompt[0].content[1]).toMatchObject({
        data: fileData(PDF.raw),
        filename: PDF.filename,
      });
    });

    test('passes a link only when told to, and only in its own turn', async () => {
      const { caller, model } = start(
        [answering('A'), answering('B')],
        {},
        { messageOptions: { fileUrls: true, fileTypes: ['image/png'] } },
      );
      await caller.send([link, PDF]);
      expect(lastPrompt(model)).toEqual([
        'user: file image/png',
        expect.stringContaining('[File {"name":"invoice.pdf"'),
      ]);
      await caller.send('More');
      expect(lastPrompt(model)[0]).toBe(named);
    });

    test('a file that the provider refuses fails only its own task', async () => {
      function refuseFiles(prompt) {
        if (prompt.some(({ content }) => content.some(({ type }) => type === 'file'))) throw new Error('Bad image');
        return answering('Hi');
      }
      const { caller } = start([refuseFiles, refuseFiles]);
      expect([stateOf(await caller.send(PNG)), stateOf(await caller.send('Hello'))]).toEqual(['FAILED', 'COMPLETED']);
    });
  });

  describe('toAiSdkTool', () => {
    const asking = (message, files) => calls('billing', { message, files });
    const reportsOf = (model) => toolOutputs(model).map(({ type, value }) => ({ type, ...JSON.parse(value) }));
    function billing() {
      const turns = [];
      const skills = [{ id: 'r', name: 'Refunds', description: 'Pays back', tags: [], examples: ['Refund order 7'] }];
      async function* run(turn) {
        turns.push(turn);
        if (turn.task) return yield `Found ${turn.text}`;
        if (turn.text === 'reply') return yield reply('At once');
        if (turn.text === 'wait') await aborted(turn.signal);
        yield artifact(['Invoice', { data: { total: 20 } }, PDF]);
        if (turn.text === 'ask') yield inputRequired('Which order?');
        if (turn.text === 'fail') yield failed('No such order');
      }
      const { client } = hostInProcess(run, { card: { name: 'Billing', description: 'Handles invoices', skills } });
      return { turns, remote: client() };
    }
    const using = (remote, options) => async (turn) => ({
      tools: { billing: await toAiSdkTool(remote, turn, options) },
    });
    const given = { data: [{ total: 20 }], files: [{ name: 'invoice.pdf', mediaType: 'application/pdf' }] };

    test('is described from the card, and tells an answer from a failure', async () => {
      const { caller, model } = start(
        [calling(['reply', 'fail', 'bill'].map((text) => asking(text))), answering('Done')],
        using(billing().remote),
      );
      expect(summaryOf(await caller.send('Go'))).toEqual(['COMPLETED', 'Done']);
      expect(model.doStreamCalls[0].tools[0].description).toMatch(
        /"Billing". Handles invoices\n- Refunds: Pays back\n.*order 7/,
      );
      expect(reportsOf(model)).toEqual([
        { type: 'text', status: 'answer', text: 'At once' },
        { type: 'error-text', status: 'failure', text: 'No such order', partialAnswer: 'Invoice', ...given },
        { type: 'text', status: 'answer', text: 'Invoice', ...given },
      ]);
    });

    test('a question pauses the task, and only an answer written after it continues the remote one', async () => {
      const { remote, turns } = billing();
      const steps = [
        calling(asking('ask'), asking('bill')),
        answering('Your order?'),
        calling(asking('7')),
        answering('Done'),
        answering('Bye'),
      ];
      const { caller, model } = start(steps, using(remote));
      expect(summaryOf(await caller.send('Go'))).toEqual(['INPUT_REQUIRED', 'Your order?']);
      const done = await caller.send('It is 7');
      expect(stateOf(done)).toBe('COMPLETED');
      expect(reportsOf(model).map(({ status, text }) => [status, text])).toEqual([
        ['question', 'Which order?'],
        ['failure', expect.stringMatching(/^Not sent/)],
        ['answer', 'Invoice\nFound 7'],
      ]);
      expect(turns.map(({ text, taskId }) => [text, taskId])).toEqual([
        ['ask', turns[0].taskId],
        ['7', turns[0].taskId],
      ]);
      expect(
        partsOf(done)
          .flat()
          .filter(({ raw }) => raw),
      ).toEqual([PDF]);
      expect(JSON.stringify(done)).not.toContain(turns[0].taskId);
      await caller.send('Thanks');
      expect(lastPrompt(model)[1].match(/Your order/g)).toHaveLength(1);
    });

    test('a question that the model answers itself does not pause the task', async () => {
      const { caller } = start(
        [calling(asking('ask')), calling(asking('7')), answering('Done')],
        using(billing().remote, { showFiles: false }),
      );
      const outcome = await caller.send('Go');
      expect([stateOf(outcome), partsOf(outcome)]).toEqual(['COMPLETED', [[{ text: 'Done' }]]]);
    });

    test("sends the files that the model names, and no other caller's", async () => {
      const { remote, turns } = billing();
      const steps = [
        [calling(asking('bill', ['a.png (2)'])), calling(asking('bill', ['invoice.pdf']))],
        [calling(asking('bill', ['a.png'])), calling(asking('bill'))],
        [calling(asking('bill', ['a.png']))],
      ].flatMap((own) => [...own, answering('Done')]);
      const { client, model } = start(steps, using(remote), { authenticate: ({ headers }) => headers.authorization });
      const [alice, bob] = ['alice', 'bob'].map((token) => client({ token, contextId: 'same' }));
      const other = { ...PNG, raw: 'BgcI' };
      await alice.send(['Go', PNG, { ...other, metadata: { private: true } }]);
      expect(model.doStreamCalls[1].tools[0].inputSchema.properties.files.description).toMatch(
        /"a.png".*"a.png \(2\)".*"invoice.pdf"/,
      );
      await bob.send('Go');
      expect(reportsOf(model)[0].text).toBe('Not sent: no file is named "a.png".');
      await alice.send('Again');
      expect(turns.map(({ message }) => message.parts.slice(1))).toEqual([[other], [PDF], [], [PNG]]);
      expect(turns.map(({ contextId }) => contextId === turns[0].contextId)).toEqual([true, true, false, true]);
    });

    test('an agent that is down is a failure that does not quote the error', async () => {
      const remote = new RemoteA2aAgent('http://localhost', { fetch: () => Promise.reject(new Error('secret')) });
      const { caller, model } = start(
        [calling(asking('bill'), calls('billing', { message: 7 })), answering('Sorry')],
        using(remote),
      );
      expect(summaryOf(await caller.send('Go'))).toEqual(['COMPLETED', 'Sorry']);
      expect(
        toolOutputs(model)
          .map(({ value }) => value)
          .sort(),
      ).toEqual([
        expect.stringContaining('message must be some text'),
        '{"status":"failure","text":"The call failed with UNAVAILABLE. It is not known whether the agent acted on it."}',
      ]);
    });

    test('a cancel reaches the agent even with no abortSignal, and what was queued is not sent', async () => {
      const { remote, turns } = billing();
      const settings = async (turn) => ({ ...(await using(remote)(turn)), abortSignal: undefined });
      const { caller } = start([calling(asking('wait'), asking('bill')), answering('Done')], settings);
      for await (const { task } of caller.stream('Go')) {
        await vi.waitUntil(() => turns.length > 0);
        await caller.cancel(task.id);
        break;
      }
      await vi.waitUntil(() => turns[0].signal.aborted, 5000);
      expect(turns).toHaveLength(1);
    });
  });
}
