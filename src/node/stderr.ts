import { settlesWithin } from '../model/async.js';

// Node queues without limit what a pipe's reader has not taken. https://nodejs.org/api/process.html#a-note-on-process-io

/** Warnings and errors get twice this, so that an access log cannot crowd them out. */
const MAX_QUEUED_CHARS = 2 ** 20;
const EXIT_WAIT_MS = 1000;

let dropped = 0;

/** Whether stderr can take a JSON log line. One that it cannot is counted, and the count is logged once it can. */
export function hasRoomFor(line: string): boolean {
  const queued = process.stderr.writableLength;
  if (queued < MAX_QUEUED_CHARS) return true;
  if (queued < 2 * MAX_QUEUED_CHARS && /^\{"level":"(warn|error)"/.test(line)) return true;
  if (dropped++ === 0) process.stderr.once('drain', reportDropped);
  return false;
}

function reportDropped(): void {
  const msg = "lines were dropped, since the log's reader is too slow";
  process.stderr.write(`${JSON.stringify({ level: 'warn', time: new Date().toISOString(), dropped, msg })}\n`);
  dropped = 0;
}

/** A destination for pino. */
export const boundedStderr = {
  write(line: string): void {
    if (hasRoomFor(line)) process.stderr.write(line);
  },
};

/** Gives the reader a moment to take the last lines, which `process.exit` would lose. */
export async function flushStderr(): Promise<void> {
  await settlesWithin(new Promise((resolve) => process.stderr.write('', resolve)), EXIT_WAIT_MS);
}
