import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
export const CLI = 'dist/cli/main.js';

/** Starts a program that prints its URL. With `PROFILE=dir`, each leaves a CPU profile there. */
export async function start(script, ...args) {
  const profile = process.env.PROFILE ? ['--cpu-prof', '--cpu-prof-dir', process.env.PROFILE] : [];
  const child = fork(path(script), args.map(String), {
    execArgv: ['--expose-gc', '--import', path('bench/lib/meter.js'), ...profile],
    env: { ...process.env, NODE_ENV: 'production' },
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');
  const [url] = await Promise.race([
    once(createInterface(child.stdout), 'line'),
    exited.then(() => Promise.reject(new Error(`${script} did not start`))),
  ]);
  const ask = async (question) => {
    child.send(question);
    return (await once(child, 'message'))[0];
  };
  return {
    url,
    ask,
    cpu: async () => (await ask('cpu')).cpu,
    memory: () => ask('memory'),
    async stop() {
      child.send('exit');
      await exited;
    },
  };
}

/** Runs `work` on a started process, and stops it. */
export async function using(starting, work) {
  const subject = await starting;
  try {
    return await work(subject);
  } finally {
    await subject.stop();
  }
}

/** Runs `work` on the processes that `launch` starts for `names`, by name, and stops them. */
export function usingAll([name, ...rest], launch, work, started = {}) {
  if (name === undefined) return work(started);
  return using(launch(name), (subject) => usingAll(rest, launch, work, { ...started, [name]: subject }));
}

export const serve = (store, ...flags) =>
  start(CLI, 'serve', path('bench/subjects/echo.js'), '--store', store, '--port', 0, '--log-level', 'warn', ...flags);
