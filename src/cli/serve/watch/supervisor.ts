import cluster, { type Worker } from 'node:cluster';
import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { note, onHangUp, warn } from '../../terminal.js';
import { EXIT_USAGE } from '../../usage-error.js';
import { WatchedFiles } from './watched-files.js';
import type { WorkerReport } from './worker.js';

const POLL_MS = 150;
/** How long a server has to exit, after its drain. */
const CLOSE_MS = 3000;

export function isSupervised(): boolean {
  return cluster.isWorker;
}

/**
 * Runs this same command in a new process after each change, since a process cannot forget an ES module, or stop the
 * timers and connections of old code. The ports belong to this one, so they stay open, and the old server answers until
 * a new one listens. https://nodejs.org/api/cluster.html#how-it-works
 */
export function superviseServer(target: string, drainMs: number): void {
  if (!existsSync(target)) throw new Error(`There is no file or folder ${target}`);
  /** Each process, with the local files that it has loaded. */
  const workers = new Map<Worker, string[]>();
  let files: WatchedFiles;
  let starting: Worker | undefined;
  let serving: Worker | undefined;
  let announced: string | undefined;
  let isStopping = false;

  function start(): void {
    // It has already read files that are out of date.
    starting?.process.kill('SIGKILL');
    files = new WatchedFiles(resolve(target));
    // New code that never finishes loading cannot say which files it has.
    files.add((serving && workers.get(serving)) ?? []);
    const worker = cluster.fork();
    starting = worker;
    workers.set(worker, []);
    // A message to a worker that has just ended fails. Its exit tells the rest.
    worker.on('error', () => {});
    worker.on('message', (message?: { a2aInteropWatch?: WorkerReport }) => {
      const report = message?.a2aInteropWatch;
      if (!report) return;
      workers.get(worker)?.push(...report.imported);
      files.add(report.imported);
      if (report.url && worker === starting) takeOver(worker, report.url);
    });
    worker.on('exit', (status) => onExit(worker, status));
  }

  function takeOver(worker: Worker, url: string): void {
    retire(serving);
    [serving, starting] = [worker, undefined];
    note(announced ? 'Reloaded' : 'Watching for changes');
    if (url !== announced) process.stdout.write(`${url}\n`);
    announced = url;
  }

  /** Code that is stuck in a loop never hears the first signal. */
  function retire(worker: Worker | undefined): void {
    worker?.process.kill('SIGTERM');
    setTimeout(() => worker?.process.kill('SIGKILL'), drainMs + CLOSE_MS).unref();
  }

  function onExit(worker: Worker, status: number | null): void {
    workers.delete(worker);
    if (isStopping) {
      if (workers.size === 0) process.exit(0);
    } else if (worker === starting) {
      // Editing a file cannot fix a wrong flag.
      if (status === EXIT_USAGE && !announced) process.exit(EXIT_USAGE);
      starting = undefined;
      files.watchWholeProject();
      warn(`${serving ? 'The earlier code goes on serving' : 'Nothing is served'} until a file changes`);
    } else if (worker === serving) {
      serving = undefined;
      warn('The server has stopped. It starts again when a file changes');
    }
  }

  function stop(): void {
    if (isStopping) {
      for (const worker of workers.keys()) worker.process.kill('SIGKILL');
      return;
    }
    isStopping = true;
    clearInterval(polling);
    if (workers.size === 0) process.exit(0);
    starting?.process.kill('SIGKILL');
    starting = undefined;
    retire(serving);
  }

  // A start waits for a poll with no changes, so that saving many files is one reload.
  let changed: string | undefined;
  const polling = setInterval(() => {
    const [file] = files.takeChanges();
    if (file) changed ??= file;
    else if (changed) {
      note(`${relative('', changed)} has changed`);
      changed = undefined;
      start();
    }
  }, POLL_MS);

  process.on('SIGTERM', stop).on('SIGINT', stop);
  onHangUp({ reload: () => serving?.process.kill('SIGHUP'), stop });
  process.stderr.on('error', () => {});
  start();
}
