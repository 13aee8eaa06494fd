import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { path } from './processes.js';

const PROGRAM = path('.a2a-interop/bench/go-bridge');

/** Builds the bridge on a2a-go, and says whether it could: Go may not be installed. */
export function buildGoBridge() {
  try {
    const options = { cwd: path('bench/subjects/go-bridge'), stdio: 'inherit' };
    execFileSync('go', ['build', '-buildvcs=false', '-o', PROGRAM, '.'], options);
    return true;
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    console.error('Go is not installed, so the Go bridge is left out.');
    return false;
  }
}

export async function startGoBridge(agentUrl, agentVersion) {
  const child = spawn(PROGRAM, [agentUrl, agentVersion], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => {
    const { done, value } = await lines.next();
    if (done) throw new Error('The Go bridge ended');
    return value;
  };
  return {
    url: await nextLine(),
    async cpu() {
      child.stdin.write('\n');
      return Number(await nextLine());
    },
    async stop() {
      child.stdin.end();
      await exited;
    },
  };
}
