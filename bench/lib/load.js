import { setTimeout as delay } from 'node:timers/promises';
import { Agent, request } from 'undici';

const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const QUICK = process.env.QUICK ? 0.3 : 1;

/** The SDK keeps getting faster for about this long, so every subject gets as much. */
export const WARM_UP_MS = 10_000 * QUICK;

export function open(url, { path = '/', method = 'POST', version, body, headers: more }) {
  const headers = { 'content-type': 'application/json', 'a2a-version': version, ...more };
  return request(url + path, { method, headers, body: typeof body === 'function' ? body() : body, dispatcher });
}

/** Makes the call, and throws unless its answer holds `call.expect`: a fast error is no result. */
export async function send(url, call) {
  const response = await open(url, call);
  const answer = Buffer.from(await response.body.arrayBuffer());
  if (response.statusCode > 299 || !answer.includes(call.expect) || answer.length < (call.minBytes ?? 0)) {
    throw new Error(`Unexpected answer from ${url}: ${response.statusCode} ${answer.toString('utf8', 0, 400)}`);
  }
  return answer;
}

/** Repeats `operation` for `ms`, and resolves with each one's latency. */
export async function repeat(operation, { ms, concurrency = 16 }) {
  const deadline = performance.now() + ms;
  const latencies = [];
  const worker = async () => {
    do {
      const began = performance.now();
      await operation();
      latencies.push(performance.now() - began);
    } while (performance.now() < deadline);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
  return latencies;
}

export const median = (values) => values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)];

/** The subject's CPU time for each operation, in µs: the median of three rounds. */
export async function cpuPer(
  subject,
  operation,
  { concurrency, warmUpMs = 1500 * QUICK, ms = 1000, rounds = 3, units = 1 } = {},
) {
  if (warmUpMs > 0) await repeat(operation, { ms: warmUpMs, concurrency });
  const costs = [];
  for (let round = 0; round < rounds; round++) {
    const before = await subject.cpu();
    const { length } = await repeat(operation, { ms, concurrency });
    costs.push(((await subject.cpu()) - before) / length / units);
  }
  return median(costs);
}

/**
 * The same for several `{ subject, operation }` by name. In each round they take `turns` turns of `ms` each, so that a
 * busy spell on the machine falls on all of them. What one does between its turns, such as collecting garbage, counts.
 */
export async function cpuOfEach(
  entrants,
  { concurrency, warmUpMs = 1500 * QUICK, ms = 125, turns = 4, rounds = 5, units = 1 } = {},
) {
  const all = Object.entries(entrants).map(([name, entrant]) => ({ name, ...entrant, costs: [] }));
  if (warmUpMs > 0) for (const { operation } of all) await repeat(operation, { ms: warmUpMs, concurrency });
  for (let round = 0; round < Number(process.env.ROUNDS ?? rounds); round++) {
    for (const each of all) Object.assign(each, { before: await each.subject.cpu(), count: 0 });
    for (let turn = 0; turn < turns; turn++)
      for (const each of all) each.count += (await repeat(each.operation, { ms, concurrency })).length;
    for (const { subject, before, count, costs } of all) costs.push(((await subject.cpu()) - before) / count / units);
  }
  return Object.fromEntries(all.map(({ name, costs }) => [name, median(costs)]));
}

/** The subject's memory for each open, idle stream, in KB. */
export async function memoryPerStream(subject, call, count) {
  const openMany = async (total) => {
    const streams = [];
    while (streams.length < total)
      streams.push(...(await Promise.all(Array.from({ length: 100 }, () => open(subject.url, call)))));
    for (const { body } of streams) body.on('error', () => {}).resume();
    await delay(500);
    return streams;
  };
  // The first streams also pay for compiled code and for the heap's first growth.
  const first = await openMany(1000);
  const before = await subject.memory();
  const rest = await openMany(count);
  const after = await subject.memory();
  if ([...first, ...rest].some(({ body }) => body.readableEnded || body.destroyed))
    throw new Error('A stream did not stay open');
  for (const { body } of [...first, ...rest]) body.destroy();
  return { rss: (after.rss - before.rss) / count / 1024, heap: (after.heapUsed - before.heapUsed) / count / 1024 };
}
