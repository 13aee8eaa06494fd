import { isSettled } from '../model/task.js';
import { servingOf } from '../wire/serving.js';
import type { Findings } from './findings.js';
import { nameOfWire } from './probes.js';
import { type Arrival, lastStatus, type Run, statusIn } from './recording/run.js';

/** Events that were written this far apart, and arrive together, were held up on the way. */
const BUFFERED_MS = 200;

/** Reports what is wrong with a stream as a whole, whether or not an SDK minds. */
export function examineStream({ wire, arrivals, end, error }: Run, timeoutMs: number, findings: Findings): void {
  const [first, last] = [arrivals[0], arrivals.at(-1)];
  if (!first || !last || error) return;
  const subject = `A stream over ${nameOfWire(wire)}`;
  const gateway = { operation: 'sendStreamingMessage' } as const;
  // A version either marks where a stream ends, or says how one must begin.
  const marksFinal = servingOf(wire.version).grpcService.messages.TaskStatusUpdateEvent?.final !== undefined;

  if (!first.event.task && !first.event.message)
    findings.add(
      marksFinal ? 'warning' : 'error',
      'stream-no-leading-task',
      `${subject} has no leading Task`,
      'Publish the Task first.',
      gateway,
    );
  if (beginsByAppending(arrivals))
    findings.add(
      'warning',
      'first-chunk-appends',
      `${subject} begins an artifact with append, which Python's task managers drop or refuse`,
      'Leave append off the first chunk.',
      gateway,
    );
  const hasSettled = isSettled(lastStatus(arrivals)?.state ?? 'TASK_STATE_WORKING');
  if (end === 'unfinished')
    findings.add(
      'warning',
      'stream-unfinished',
      `${subject} did not end within ${timeoutMs / 1000} s`,
      'Raise --timeout.',
    );
  else if (marksFinal && hasSettled && !arrivals.some(({ isFinal }) => isFinal))
    findings.add(
      last.event.task && end === 'closed' ? 'warning' : 'error',
      'stream-never-final',
      `${subject} never says final`,
      'Set final on its last status.',
      gateway,
    );

  const written = arrivals.map(({ event }) => Date.parse(statusIn(event)?.timestamp ?? '')).filter(Number.isFinite);
  const writtenOver = written.length > 1 ? Math.max(...written) - Math.min(...written) : first.ms;
  if (arrivals.length > 1 && writtenOver > BUFFERED_MS && last.ms - first.ms < writtenOver / 10) {
    findings.add(
      'warning',
      'stream-buffered',
      `${subject} is buffered: its events all arrive at the end`,
      'Turn off buffering and compression for text/event-stream in the proxy (nginx: proxy_buffering off).',
    );
  }
}

function beginsByAppending(arrivals: readonly Arrival[]): boolean {
  const known = new Set<string>();
  return arrivals.some(({ event: { task, artifactUpdate } }) => {
    if (artifactUpdate?.append) return !known.has(artifactUpdate.artifact.artifactId);
    for (const { artifactId } of artifactUpdate ? [artifactUpdate.artifact] : (task?.artifacts ?? []))
      known.add(artifactId);
    return false;
  });
}
