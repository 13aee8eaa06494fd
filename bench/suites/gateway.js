import { deepStrictEqual, ok } from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { messageCall, SMALL } from '../lib/calls.js';
import { picked, picks } from '../lib/choice.js';
import { buildGoBridge, startGoBridge } from '../lib/go-bridge.js';
import { HUGE_BYTES, HUGE_DATA, INPUTS } from '../lib/inputs.js';
import { cpuOfEach, memoryPerStream, send, WARM_UP_MS } from '../lib/load.js';
import { CLI, start, using, usingAll } from '../lib/processes.js';
import { printTable } from '../lib/table.js';
import { tokens } from '../lib/tokens.js';

const [OURS, GO, SDK, BYTES] = ['Gateway', 'Go bridge', 'SDK bridge', 'Bytes only'];
const SUBJECTS = {
  [OURS]: (url) => start(CLI, 'gateway', url, '--port', 0, '--log-level', 'warn'),
  [GO]: startGoBridge,
  [SDK]: (url) => start('bench/subjects/sdk-bridge.js', url),
  [BYTES]: (url) => start('bench/subjects/bytes-proxy.js', url),
};

const contentOf = (part) => part.text ?? part.data ?? part.raw ?? part.file.bytes;
function artifactOf(answer) {
  const { result } = JSON.parse(answer);
  return (result.task ?? result).artifacts[0].parts.map(contentOf);
}

// A row's `caller(version)` gives a function that makes one call to a URL. Each answer must have the right state and
// size. With `inFull`, its content is compared too, which is too slow to do while the subject is being measured.

const echoing = (parts) => (version) => {
  const contents = parts.map(contentOf);
  const call = messageCall({ version }, 'send', parts, { minBytes: 2 * Buffer.byteLength(JSON.stringify(contents)) });
  return async (url, inFull) => {
    const answer = await send(url, call);
    if (inFull) ok(isDeepStrictEqual(artifactOf(answer), contents), 'The content changed');
  };
};

const streaming = (command, count) => (version) => {
  const calls = Array.from({ length: 64 }, (_, seed) =>
    messageCall({ version }, 'stream', [`${command} ${count} ${seed}`]),
  );
  let made = 0;
  return async (url, inFull) => {
    const seed = made++ % calls.length;
    const answer = await send(url, calls[seed]);
    const events = answer.toString(inFull ? 'utf8' : 'latin1').match(/^data:.*/gm);
    deepStrictEqual(events.length, count + 2);
    if (!inFull) return;
    const expected = tokens(seed);
    for (const event of events.slice(1, -1)) {
      const { result } = JSON.parse(event.slice('data:'.length));
      deepStrictEqual((result.artifactUpdate ?? result).artifact.parts[0].text, expected.next().value);
    }
  };
};

/** The agent answers with the number of bytes that reached it. */
const uploading = (dataJson) => (version) => {
  const call = messageCall({ version }, 'send', [{ data: 'DATA' }], { dataJson });
  return async (url) => ok(Number(artifactOf(await send(url, call))[0]) > HUGE_BYTES, 'The body was cut short');
};

const large = (name) => [
  `${name} (ms)`,
  () => ({ caller: echoing(INPUTS[name]()), concurrency: 2, units: 1000, ms: 400, turns: 1 }),
];
const huge = ([name, make]) => [
  `${name} (ms)`,
  () => ({
    caller: uploading(make()),
    only: [OURS, BYTES],
    concurrency: 1,
    units: 1000,
    warmUpMs: 0,
    ms: 0,
    turns: 1,
    rounds: 3,
  }),
];
const ROWS = {
  'Send (µs)': () => ({ caller: echoing([{ text: SMALL[0] }]), warmUpMs: WARM_UP_MS }),
  'Event, in a burst of 1,000 (µs)': () => ({ caller: streaming('burst', 1000), concurrency: 4, units: 1002 }),
  'Event, 10 ms apart on 50 streams (µs)': () => ({
    caller: streaming('paced', 100),
    concurrency: 50,
    units: 102,
    warmUpMs: 3000,
    turns: 1,
  }),
  ...Object.fromEntries(['5,000 rows of data', '1 MB of non-Latin text', '1 MB file', '10 MB file'].map(large)),
  ...Object.fromEntries(Object.entries(HUGE_DATA).map(huge)),
};

async function measure(names, agent, callerVersion, agentVersion) {
  const launch = (name) => SUBJECTS[name](agent.url, agentVersion);
  const versionFor = (name) => (name === BYTES ? agentVersion : callerVersion);
  const results = Object.fromEntries(names.map((name) => [name, {}]));

  await usingAll(names, launch, async (subjects) => {
    for (const [row, make] of picked('ROWS', ROWS)) {
      const { caller, only = names, ...options } = make();
      const entrants = {};
      for (const name of names.filter((each) => only.includes(each))) {
        const [subject, call] = [subjects[name], caller(versionFor(name))];
        await call(subject.url, true);
        entrants[name] = { subject, operation: () => call(subject.url) };
      }
      for (const [name, cost] of Object.entries(await cpuOfEach(entrants, options))) results[name][row] = cost;
    }
  });

  // The Go bridge is tuned to spend memory for speed, so its memory is not compared.
  for (const name of picks('ROWS', 'Idle stream') ? names.filter((each) => each !== GO) : []) {
    const idle = messageCall({ version: versionFor(name) }, 'stream', ['idle']);
    const { rss, heap } = await using(launch(name), (subject) => memoryPerStream(subject, idle, 5000));
    Object.assign(results[name], { 'Idle stream, resident (KB)': rss, 'Idle stream, heap (KB)': heap });
  }
  return results;
}

export default async function gateway() {
  const names = Object.keys(SUBJECTS).filter(
    (name) => name === OURS || (picks('SUBJECTS', name) && (name !== GO || buildGoBridge())),
  );
  const present = (...wanted) => wanted.filter((name) => names.includes(name));
  for (const [callerVersion, agentVersion] of picked('CALLER', { 0.3: '1.0', '1.0': '0.3' })) {
    const results = await using(start('bench/subjects/canned-agent.js', agentVersion), (agent) =>
      measure(names, agent, callerVersion, agentVersion),
    );
    printTable(`Gateway: ${callerVersion} caller, ${agentVersion} agent`, results, present(GO, SDK), present(BYTES));
  }
}
