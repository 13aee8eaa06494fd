import { exec, fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { connect } from '../../dist/index.js';
import { listen } from '../peers/listen.js';
import { scenariosOn } from './callers.js';
import { Ledger } from './ledger.js';
import { startProxy } from './proxy.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const CLI = process.env.CHAOS_CLI ?? path('../../dist/cli/main.js');
const CALLERS = 12;
/** How long after the last fault everything must have ended. */
const SETTLE_MS = 20_000;

/**
 * Runs two replicas on the database at `url` for `ms`, under load and faults. `control` is that server's `pg_ctl`.
 * The seed picks the faults and each caller's work. Only the second replica is killed, so that a leak shows in the first.
 */
export async function runChaos({ url, control, seed, ms, samples = 5 }) {
  const folder = mkdtempSync(join(tmpdir(), 'a2a-chaos-'));
  const notes = join(folder, 'notes');
  const ledger = new Ledger();
  const proxy = await startProxy(url);
  const webhook = await listen((request, response) =>
    json(request).then(
      (event) => response.end(void ledger.hearWebhook(event)),
      () => {},
    ),
  );
  const replicas = [];
  const killed = new Set();
  const giveUp = new AbortController();
  setMaxListeners(0, giveUp.signal);

  const faults = {
    cut: proxy.cut,
    loseAnswers: () => [proxy.breakAt('COMMIT'), proxy.breakAt('COMMIT'), proxy.breakAt('a2a_')],
    loseCommits: () => [proxy.breakAt('COMMIT', 'request'), proxy.breakAt('COMMIT', 'time')],
    restart: () => promisify(exec)(`${control} -m immediate restart >/dev/null 2>&1`),
    async kill() {
      const { child, port } = replicas[1];
      killed.add(child.pid);
      child.kill('SIGKILL');
      await once(child, 'exit');
      // A replica does not start while its connections are breaking.
      proxy.disarm();
      replicas[1] = await startReplica(proxy.url, notes, port);
    },
  };

  try {
    while (replicas.length < 2) replicas.push(await startReplica(proxy.url, notes, 0));
    const urls = replicas.map((replica) => replica.url);
    const scenariosFor = await scenariosOn(urls, { ledger, webhookUrl: webhook.url, signal: giveUp.signal });
    const start = Date.now();
    const isOn = () => Date.now() < start + ms;
    const counts = { scenarios: 0, faults: 0 };
    const [errors, timeline] = [[], []];

    async function call(random) {
      for (const scenarios = scenariosFor(random); isOn(); counts.scenarios++)
        await scenarios[random(scenarios.length)]().catch((error) =>
          errors.push(giveUp.signal.aborted ? 'a call hung' : `${error.code}: ${error.message}`),
        );
    }
    async function sample() {
      while (timeline.length < samples) {
        await sleep(start + (ms * (timeline.length + 1)) / samples - Date.now());
        replicas[0].child.send('memory');
        const [{ rss, heapUsed }] = await once(replicas[0].child, 'message', { signal: AbortSignal.timeout(30_000) });
        timeline.push({ ms: Date.now() - start, ...counts, retries: ledger.retries, rss, heapUsed });
      }
    }
    async function disturb(random) {
      // Each kind comes once in every round.
      for (let round = []; isOn(); counts.faults++) {
        if (round.length === 0) round = Object.values(faults);
        await sleep(300 + random(1200));
        await round.splice(random(round.length), 1)[0]();
      }
      proxy.disarm();
    }
    const calling = Promise.all(Array.from({ length: CALLERS }, (_, index) => call(seeded(seed, index + 1))));
    await Promise.all([sample(), disturb(seeded(seed, 0))]);

    const deadline = Date.now() + SETTLE_MS;
    const timer = setTimeout(() => giveUp.abort(), SETTLE_MS);
    await calling;
    clearTimeout(timer);
    const remote = await connect(urls[0]);
    while (Date.now() < deadline && (ledger.awaitingWebhook.length > 0 || (await isBusy(remote)))) await sleep(200);

    const tasks = await allTasks(remote);
    const problems = { ...ledger.judge(tasks, readRuns(notes), killed), errors };
    return { problems, timeline, tasks: tasks.length, kills: killed.size };
  } finally {
    giveUp.abort();
    for (const { child } of replicas) child.kill('SIGKILL');
    proxy.close();
    await webhook.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function startReplica(store, notes, port) {
  const flags = ['--store', store, '--port', port, '--allow-webhook-host', '127.0.0.1'];
  const child = fork(CLI, ['serve', path('agent.js'), ...flags], {
    execArgv: ['--max-old-space-size=256', '--expose-gc', '--import', path('../../bench/lib/meter.js')],
    env: { ...process.env, NOTES: notes },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  let log = '';
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-2000);
  });
  const [url] = await Promise.race([
    once(createInterface(child.stdout), 'line'),
    once(child, 'close').then(() => Promise.reject(new Error(`A replica did not start: ${log}`))),
  ]);
  return { child, url, port: new URL(url).port };
}

async function isBusy(remote) {
  const lists = ['TASK_STATE_SUBMITTED', 'TASK_STATE_WORKING'].map((status) => remote.listTasks({ status }));
  return Promise.all(lists).then(
    (pages) => pages.some(({ totalSize }) => totalSize > 0),
    () => true,
  );
}

async function allTasks(remote) {
  const tasks = [];
  let pageToken;
  do {
    const page = await remote.listTasks({ pageSize: 100, includeArtifacts: true, historyLength: 100, pageToken });
    tasks.push(...page.tasks);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return tasks;
}

function readRuns(notes) {
  const lines = readFileSync(notes, 'utf8').trim().split('\n');
  return lines.map((line) => line.split(' ')).map(([messageId, pid]) => ({ messageId, pid: Number(pid) }));
}

/** Gives a function that gives a whole number below its argument. */
function seeded(seed, stream) {
  let drawn = 0;
  return (below) => createHash('sha256').update(`${seed} ${stream} ${drawn++}`).digest().readUInt32BE() % below;
}
