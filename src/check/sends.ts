import { codecOfWire, hasOwnPort } from '../bindings/index.js';
import type { Wire } from '../bindings/transport.js';
import { hasCode } from '../model/errors.js';
import { LAST_EVENT } from '../model/events.js';
import { type Fields, isObject } from '../model/json.js';
import { isSettled, isTerminal, type StreamResponse } from '../model/task.js';
import { readResponse } from '../wire/operations.js';
import { OLDEST_VERSION } from '../wire/versions.js';
import { lowerFirst } from './endpoints.js';
import type { Prober } from './prober.js';
import type { Findings, Verdict } from './report.js';

interface Arrival {
  json: Fields;
  event: StreamResponse;
  /** Since the request. */
  ms: number;
}

/** How long a stream may stay open after its task has settled. */
const CLOSE_WAIT_MS = 1500;
/** Events that were written this far apart, and arrive together, were held up on the way. */
const BUFFERED_MS = 200;

/** Runs real tasks: one that is waited for and, if `streams`, one that is streamed. Any that is left open is cancelled. */
export class SendExaminer {
  readonly #name: string;

  constructor(
    private readonly wire: Wire,
    private readonly prober: Prober,
    private readonly findings: Findings,
    private readonly timeoutMs: number,
  ) {
    this.#name = `${wire.version.id} ${wire.binding}`;
  }

  async examine(streams: boolean): Promise<Verdict> {
    const { wire, prober } = this;
    const { result, error } = await prober.call(wire, 'sendMessage', probeRequest());
    if (hasCode(error, 'CONTENT_TYPE_NOT_SUPPORTED', 'EXTENSION_SUPPORT_REQUIRED'))
      return { ok: true, problem: `it does not take a plain text message: ${lowerFirst(error)}` };
    if (error) return this.#failed('send-failed', `a message over ${this.#name} fails: ${lowerFirst(error)}`);
    const event = this.#read(result);
    if (!event) return this.#failed('send-failed', `the answer to a message over ${this.#name} is not valid A2A`);
    await this.#tidy(event);
    if (!hasOwnPort(wire.binding) && isObject(result) && !codecOfWire(wire).isOwnSpelling(result)) {
      const isOldest = wire.version === OLDEST_VERSION;
      return this.#failed(
        isOldest ? 'version-misstated' : 'quiet-downgrade',
        `a message over ${this.#name} is answered in another version's shape, a quiet ${isOldest ? 'upgrade' : 'downgrade'}`,
      );
    }
    if (streams) await this.#examineStream();
    return { ok: true, problem: null };
  }

  async #examineStream(): Promise<void> {
    const { wire, findings } = this;
    const arrivals: Arrival[] = [];
    const controller = new AbortController();
    const began = performance.now();
    let timer = setTimeout(() => controller.abort(), this.timeoutMs);
    const { error, result } = await this.prober.call(wire, 'sendStreamingMessage', probeRequest(), {
      signal: controller.signal,
      onEvent: (json) => {
        const event = this.#read(json) ?? {};
        arrivals.push({ json: json as Fields, event, ms: performance.now() - began });
        if (!isSettled(statusIn(event)?.state ?? 'TASK_STATE_WORKING')) return undefined;
        clearTimeout(timer);
        timer = setTimeout(() => controller.abort(), CLOSE_WAIT_MS);
      },
    });
    clearTimeout(timer);

    const [first, last] = [arrivals[0], arrivals.at(-1)];
    const lastStatus = arrivals.findLast(({ event }) => statusIn(event));
    // A version either marks where a stream ends, or says how one must begin.
    const marksFinal = wire.version.grpc.service.messages.TaskStatusUpdateEvent?.final !== undefined;
    const useGateway = `Run: ${findings.gateway}`;
    await this.#tidy(lastStatus?.event);
    if (!first || !last || (error && !controller.signal.aborted)) {
      findings.add(
        'error',
        'stream-failed',
        `A stream over ${this.#name} fails: ${result ? 'the answer is not an event stream' : lowerFirst(error) || 'it is empty'}`,
        'Mend it, or turn capabilities.streaming off.',
      );
      return;
    }

    if (!first.event.task && !first.event.message) {
      findings.add(
        marksFinal ? 'warning' : 'error',
        'stream-no-leading-task',
        `A stream over ${this.#name} has no leading Task`,
        `Publish the Task first. Or run: ${findings.gateway}`,
      );
    }
    const hasSettled = isSettled(statusIn(lastStatus?.event)?.state ?? 'TASK_STATE_WORKING');
    const update = isObject(last.json.statusUpdate) ? last.json.statusUpdate : last.json;
    const saysFinal = update.final === true || LAST_EVENT in update || last.event.message !== undefined;
    if (!hasSettled && controller.signal.aborted)
      findings.add(
        'warning',
        'stream-unfinished',
        `A stream over ${this.#name} did not end within ${this.timeoutMs / 1000} s`,
        'Raise --timeout.',
      );
    else if (marksFinal && !saysFinal)
      findings.add(
        last.event.task && !error ? 'warning' : 'error',
        'stream-never-final',
        `A stream over ${this.#name} never says final`,
        useGateway,
      );
    else if (!hasSettled && !saysFinal)
      findings.add(
        'error',
        'stream-cut',
        `A stream over ${this.#name} ends before its task does`,
        'Keep it open until the task has finished or paused.',
      );

    const written = arrivals.map(({ event }) => Date.parse(statusIn(event)?.timestamp ?? '')).filter(Number.isFinite);
    const writtenOver = written.length > 1 ? Math.max(...written) - Math.min(...written) : first.ms;
    if (arrivals.length > 1 && writtenOver > BUFFERED_MS && last.ms - first.ms < writtenOver / 10) {
      findings.add(
        'warning',
        'stream-buffered',
        `A stream over ${this.#name} is buffered: its events all arrive at the end`,
        'Turn off buffering and compression for text/event-stream in the proxy (nginx: proxy_buffering off).',
      );
    }
  }

  #read(json: unknown): StreamResponse | undefined {
    try {
      return hasOwnPort(this.wire.binding)
        ? (json as StreamResponse)
        : readResponse(codecOfWire(this.wire), 'sendStreamingMessage', json, {
            fromAgent: true,
          });
    } catch {
      return undefined;
    }
  }

  async #tidy(event: StreamResponse | undefined): Promise<void> {
    const id = event?.task?.id ?? event?.statusUpdate?.taskId;
    if (id && !isTerminal(statusIn(event)?.state ?? 'TASK_STATE_WORKING'))
      await this.prober.call(this.wire, 'cancelTask', { id }, { signal: AbortSignal.timeout(CLOSE_WAIT_MS) });
  }

  #failed(code: string, message: string): Verdict {
    return {
      ok: false,
      problem: this.findings.add('error', code, message, `Mend the agent, or try: ${this.findings.gateway}`),
    };
  }
}

function probeRequest() {
  return {
    message: {
      messageId: crypto.randomUUID(),
      role: 'ROLE_USER' as const,
      parts: [{ text: 'Hello. This is a connection check.' }],
    },
  };
}

function statusIn(event: StreamResponse | undefined) {
  return (event?.task ?? event?.statusUpdate)?.status;
}
