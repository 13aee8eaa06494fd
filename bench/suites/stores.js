import { setTimeout as delay } from 'node:timers/promises';
import { listen } from '../../test/peers/listen.js';
import { messageCall, rpcCall, SMALL } from '../lib/calls.js';
import { cpuPer, median, repeat, send } from '../lib/load.js';
import { serve, start, using } from '../lib/processes.js';
import { scratchFile } from '../lib/scratch.js';
import { printTable } from '../lib/table.js';

const WIRE = { version: '1.0' };

const measure = (starting, chunkCounts) =>
  using(starting, async (subject) => {
    const cost = (call, options) => cpuPer(subject, () => send(subject.url, call), options);
    const sending = messageCall(WIRE, 'send', SMALL);
    const rows = {
      'Send, 4 at a time (µs)': await cost(sending, { concurrency: 4, warmUpMs: 5000 }),
      'Send, 16 at a time (µs)': await cost(sending),
    };
    for (const count of chunkCounts) {
      rows[`Chunk, of ${count.toLocaleString('en-US')} (µs)`] = await cost(
        messageCall(WIRE, 'stream', [`chunks ${count}`]),
        { concurrency: 1, units: count },
      );
    }
    return rows;
  });

/** Fills one context, which is the hardest case for a list's count, and looks at the store on the way. */
const growth = (starting) =>
  using(starting, async (subject) => {
    const sending = messageCall(WIRE, 'send', SMALL, { contextId: 'one' });
    const listing = rpcCall('1.0', 'ListTasks', { contextId: 'one' }, 'nextPageToken');
    const results = {};
    let made = 0;
    for (const total of [10_000, 50_000, 100_000]) {
      await Promise.all(
        Array.from({ length: 16 }, async () => {
          while (made++ < total) await send(subject.url, sending);
        }),
      );
      const { rss, heapUsed } = await subject.memory();
      const latencies = await repeat(() => send(subject.url, listing), { ms: 500, concurrency: 1 });
      results[`${total.toLocaleString('en-US')} tasks`] = {
        'Resident (MB)': rss / 2 ** 20,
        'Heap (MB)': heapUsed / 2 ** 20,
        'ListTasks, a page of 50 (ms elapsed)': median(latencies),
      };
    }
    return results;
  });

const taskIdIn = (answer) => JSON.parse(answer).result.task.id;
const asking = (text, fields, configuration) => {
  const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...fields };
  return rpcCall('1.0', 'SendMessage', { message, configuration }, 'INPUT_REQUIRED');
};

/** One task with 2 KB in each message. Its caller does not ask for the history. */
const longTask = (starting) =>
  using(starting, async (subject) => {
    const taskId = taskIdIn(await send(subject.url, asking('ask')));
    const rows = {};
    let turn = 1;
    const takeTurns = async (last) => {
      for (; turn < last; turn++)
        await send(subject.url, asking('ask '.padEnd(2048, 'x'), { taskId }, { historyLength: 0 }));
    };
    for (const last of [60, 600]) {
      await takeTurns(last - 20);
      const before = await subject.ask('cpu');
      await takeTurns(last);
      const after = await subject.ask('cpu');
      rows[`Turn ${last}, CPU (µs)`] = (after.cpu - before.cpu) / 20;
      rows[`Turn ${last}, written to disk (KB)`] = (after.diskBytes - before.diskBytes) / 20 / 1024;
    }
    return rows;
  });

/** A store of cancelled tasks, and of paused ones with webhooks, whose events are old enough to be pruned. */
async function idle(store) {
  const hook = await listen((request, response) => request.resume().on('end', () => response.end()));
  const configuration = { taskPushNotificationConfig: { url: hook.url } };
  return using(serve(store, '--allow-webhook-host', '127.0.0.1'), async (subject) => {
    const rows = {};
    let made = 0;
    async function fill(total) {
      while (made < total) {
        made += 2;
        await send(subject.url, asking('ask', {}, configuration));
        const id = taskIdIn(await send(subject.url, asking('ask')));
        await send(subject.url, rpcCall('1.0', 'CancelTask', { id }, 'CANCELED'));
      }
    }
    for (const total of [1000, 10_000]) {
      await Promise.all(Array.from({ length: 16 }, () => fill(total)));
      await subject.ask('an hour later');
      await delay(4000);
      await subject.memory();
      const costs = [];
      while (costs.length < 5) {
        const before = await subject.cpu();
        await delay(1000);
        costs.push((await subject.cpu()) - before);
      }
      rows[`Idle, ${total.toLocaleString('en-US')} tasks (µs a second)`] = median(costs);
    }
    return rows;
  }).finally(() => hook.close());
}

export default async function stores() {
  const chunkCounts = [500, 5000, 50_000];
  const postgres = process.env.TEST_POSTGRES_URL;
  const results = {
    SQLite: await measure(serve(`sqlite:${scratchFile()}`), chunkCounts),
    Memory: await measure(serve('memory'), chunkCounts),
    ...(postgres && { 'PostgreSQL (our process only)': await measure(serve(postgres), chunkCounts) }),
    'SDK 1.3.0 on SQLite': await measure(start('bench/subjects/sdk-1-server.js', scratchFile()), [500]),
  };
  printTable('Stores', results, ['SDK 1.3.0 on SQLite']);
  const kinds = { SQLite: () => `sqlite:${scratchFile()}`, Memory: () => 'memory' };
  if (postgres) kinds['PostgreSQL (our process only)'] = () => postgres;
  const aging = {};
  for (const [name, store] of Object.entries(kinds))
    aging[name] = { ...(await longTask(serve(store()))), ...(await idle(store())) };
  printTable('Long tasks and idle stores', aging, []);
  printTable('SQLite as it fills', await growth(serve(`sqlite:${scratchFile()}`)), []);
}
