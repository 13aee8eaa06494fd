import { randomBytes } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { stockClient } from '../peers/index.js';
import { collect } from './http.ts';

export const say = (text, rest = {}) => ({ parts: [{ text }], ...rest });
export const textOf = (holder) => holder.parts.map((part) => part.text).join('');
export const stateOf = (event) => (event.task ?? event.statusUpdate)?.status.state.replace('TASK_STATE_', '');

/** The stock clients name an error in its class, or in that of its cause. */
export async function errorName(work) {
  const error = await work.then(
    () => new Error('it did not fail'),
    (failure) => failure,
  );
  return [error, error.cause].map((item) => item?.constructor.name + item?.name).join() + error.message;
}

/**
 * What a stock client on `wire` must be able to do with the scripted agent at `url()`.
 * `keepsNames` is false where the JavaScript SDK's own 0.3 proto code drops file names and part metadata.
 * `keepsNull` is false where its 0.3 gRPC code, which cannot handle a null in data, is the agent.
 */
export function scenarios(wire, url, { keepsNames = true, keepsNull = true, headers } = {}) {
  let client;
  beforeAll(async () => {
    client = await stockClient(url(), wire, headers);
  });
  // That code, as a client, drops `append` too.
  const isJsProto = wire.version === '0.3' && wire.binding !== 'JSONRPC';
  const isWhole = keepsNames && !isJsProto;

  test('uses the binding asked for', () => {
    expect(client.native.transport.constructor.name).toMatch(
      { JSONRPC: /JsonRpc/, 'HTTP+JSON': /Rest/, GRPC: /Grpc/ }[wire.binding],
    );
  });

  test('sends, and waits for the answer', async () => {
    const { task } = await client.send(say('slow 30 — héllo 世界 🌍'));
    expect(stateOf({ task })).toBe('COMPLETED');
    expect(textOf(task.artifacts[0])).toBe('slow 30 — héllo 世界 🌍');
  });

  test('gets a direct reply', async () => {
    const { message } = await client.send(say('reply'));
    expect([message.role, textOf(message)]).toEqual(['ROLE_AGENT', 'A direct reply']);
    expect((await collect(client.stream(say('reply')))).map((event) => textOf(event.message))).toEqual([
      'A direct reply',
    ]);
  });

  test('streams chunks in order, from the Task to the final status', async () => {
    const events = await collect(client.stream(say('chunks 5')));
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    expect(events[0]).toHaveProperty('task');
    expect(chunks.map(({ artifact }) => textOf(artifact)).join('')).toBe('0 1 2 3 4 ');
    if (!isJsProto) expect(chunks.map(({ append }) => Boolean(append))).toEqual([false, true, true, true, true]);
    expect(chunks.at(-1).lastChunk).toBe(true);
    expect(stateOf(events.at(-1))).toBe('COMPLETED');
    expect(events.at(-1).statusUpdate.final).toBe(wire.version === '0.3' ? true : undefined);
  });

  test('answers a question over two turns', async () => {
    const { task } = await client.send(say('ask'));
    expect([stateOf({ task }), textOf(task.status.message)]).toEqual(['INPUT_REQUIRED', 'Which city?']);
    const second = await client.send(say('Paris', { taskId: task.id, contextId: task.contextId }));
    expect([second.task.id, stateOf(second), textOf(second.task.artifacts[0])]).toEqual([
      task.id,
      'COMPLETED',
      'Paris',
    ]);
  });

  test('streams both turns', async () => {
    const first = await collect(client.stream(say('ask')));
    expect(stateOf(first.at(-1))).toBe('INPUT_REQUIRED');
    expect(first.at(-1).statusUpdate.final).toBe(wire.version === '0.3' ? true : undefined);
    const { id: taskId, contextId } = first[0].task;
    const second = await collect(client.stream(say('Oslo', { taskId, contextId })));
    if (wire.version === '1.0') expect(second[0].task.id).toBe(taskId);
    expect(stateOf(second.at(-1))).toBe('COMPLETED');
  });

  test('gets a task with as much history as asked for', async () => {
    const { task } = await client.send(say('ask'));
    await client.send(say('Rome', { taskId: task.id, contextId: task.contextId }));
    expect((await client.get(task.id, 10)).history.map(textOf)).toEqual(['ask', 'Which city?', 'Rome']);
    expect((await client.get(task.id, 1)).history.map(textOf)).toEqual(['Rome']);
  });

  test('subscribes to a running task, and sees it cancelled', async () => {
    const { task } = await client.send(say('wait', { wait: false }));
    expect(stateOf({ task })).toMatch(/SUBMITTED|WORKING/);
    const events = client.subscribe(task.id);
    expect((await events.next()).value.task.id).toBe(task.id);
    const rest = collect(events);
    expect(stateOf({ task: await client.cancel(task.id) })).toBe('CANCELED');
    expect(stateOf((await rest).at(-1))).toBe('CANCELED');
  });

  test('subscribes to a finished task as its own version has it', async () => {
    const { task } = await client.send(say('done'));
    if (wire.version === '0.3') expect((await collect(client.subscribe(task.id))).map(stateOf)).toEqual(['COMPLETED']);
    else expect(await errorName(collect(client.subscribe(task.id)))).toMatch(/UnsupportedOperation/);
  });

  test('keeps files byte for byte', async () => {
    const looksEncoded = Buffer.from(Buffer.from('a file that is itself base64').toString('base64'));
    const files = [randomBytes(300_000), looksEncoded].map((bytes) => ({
      raw: bytes.toString('base64'),
      mediaType: 'application/octet-stream',
    }));
    const parts = [...files, { url: 'https://files.example/a b.png', mediaType: 'image/png' }].map((part) =>
      isWhole ? { ...part, filename: 'naïve.bin' } : part,
    );
    const { task } = await client.send({ parts });
    expect(task.artifacts[0].parts).toEqual(parts);
  });

  test("keeps users' data, even where it looks like the protocol", async () => {
    const data = {
      kind: 'task',
      role: 'user',
      snake_case: [
        1.5,
        keepsNull && !(isJsProto && wire.binding === 'GRPC') ? null : 0,
        { parts: [], state: 'working' },
      ],
      data: {},
    };
    const parts = [{ data, metadata: isWhole ? { kind: 'file', message_id: 1 } : undefined }];
    const { task } = await client.send({ parts });
    expect(task.artifacts[0].parts).toEqual(parts);
  });

  test('sees a failed task with its reason', async () => {
    const { task } = await client.send(say('fail'));
    expect([stateOf({ task }), textOf(task.status.message)]).toEqual(['FAILED', 'It went wrong']);
  });

  test('gets each error as its own class', async () => {
    const { task } = await client.send(say('done'));
    expect(await errorName(client.get('no-such-task'))).toMatch(/TaskNotFound/);
    expect(await errorName(client.cancel(task.id))).toMatch(/TaskNotCancelable/);
    expect(await errorName(client.send(say('hi', { taskId: 'no-such-task' })))).toMatch(/TaskNotFound/);
    expect(await errorName(collect(client.subscribe('no-such-task')))).toMatch(/TaskNotFound/);
  });

  test('gets the extended card, which leads back to the same server', async () => {
    const card = await client.extendedCard();
    expect(card.description).toBe('The extended card');
    expect(card.url ?? card.supportedInterfaces[0].url).toContain(new URL(url()).origin);
  });
}
