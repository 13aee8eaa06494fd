import { createInterface, type Interface } from 'node:readline';
import { text as readText } from 'node:stream/consumers';
import type { Input } from '../../client/remote-agent.js';
import { RemoteA2aAgent } from '../../entries/client.node.js';
import { A2aError, type ErrorCode } from '../../model/errors.js';
import { stringifyJson } from '../../model/json/stringify.js';
import type { Step } from '../../model/steps.js';
import { isTerminal, type Part } from '../../model/task.js';
import type { SendFlags } from '../commands/send.js';
import { note, printJson, warn } from '../terminal.js';
import { UsageError } from '../usage-error.js';
import { attach } from './files.js';
import { Transcript } from './transcript.js';

const EXIT_INTERRUPTED = 130;
const CANCEL_WAIT_MS = 5000;
const MAX_TRAFFIC_CHARS = 4000;

const ADVICE: Partial<Record<ErrorCode, string>> = {
  UNAUTHENTICATED: 'Pass credentials, as in: --header "Authorization: Bearer <token>"',
  UNAVAILABLE: 'Check the URL, and that the agent is running',
  METHOD_NOT_FOUND: 'To see why, run: a2a-interop check <url>',
};

/** The `send` command: one task, over as many turns as it asks for. */
export async function runConversation(url: string, text: string | undefined, flags: SendFlags): Promise<void> {
  const agent = new RemoteA2aAgent(url, {
    version: flags.version,
    binding: flags.binding,
    contextId: flags.context,
    headers: flags.header,
    allowOrigins: flags.allowOrigin,
    trustedKeys: flags.trustKeys,
    onWarning: (warning) => warning.startsWith('In the card') || warn(warning),
    onTraffic: flags.wire
      ? (line, json) => note(`${line} ${json === undefined ? '' : truncate(stringifyJson(json))}`)
      : undefined,
  });
  const transcript = new Transcript(flags.save);
  const lines = new LineReader();
  let input: Input | undefined = {
    parts: await firstParts(text, flags, lines),
    ...(flags.task && { taskId: flags.task }),
  };
  process.once('SIGINT', () => cancel(agent, transcript));

  let last: Step | undefined;
  try {
    while (input !== undefined) {
      for await (const step of agent.stream(input, { timeoutMs: flags.timeout })) {
        last = step;
        if (!flags.json) transcript.show(step);
      }
      transcript.endLine();
      input = last?.task?.status.state === 'TASK_STATE_INPUT_REQUIRED' && !flags.json ? await lines.next() : undefined;
    }
  } catch (error) {
    transcript.endLine();
    const advice = error instanceof A2aError ? adviceFor(error) : undefined;
    throw advice ? new Error(`${(error as Error).message.replace(/\.$/, '')}. ${advice}`) : error;
  } finally {
    lines.close();
  }

  const { task, message } = last as Step;
  if (flags.json) printJson(task ? { task } : { message });
  transcript.finish(task ?? message, flags.json === true);
  if (task && !isTerminal(task.status.state))
    note(`the task is waiting. To continue it, send again with --task ${task.id}`);
  if (task && task.status.state !== 'TASK_STATE_COMPLETED') process.exitCode = 1;
}

function adviceFor({ code, message }: A2aError): string | undefined {
  const isUntrusted = code === 'UNAVAILABLE' && /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/.test(message);
  return isUntrusted
    ? 'To trust its certificate, set NODE_EXTRA_CA_CERTS to the PEM file of its authority'
    : ADVICE[code];
}

async function firstParts(
  given: string | undefined,
  { file = [], data }: SendFlags,
  lines: LineReader,
): Promise<Part[]> {
  const others = [...(data === undefined ? [] : [{ data }]), ...file.map(attach)];
  const readsStdin = given === '-' || (given === undefined && others.length === 0);
  const text = !readsStdin
    ? given
    : process.stdin.isTTY
      ? await lines.next()
      : (await readText(process.stdin)).replace(/\r?\n$/, '');
  if (readsStdin && !text && others.length === 0)
    throw new UsageError('there is nothing to send. Give the text as an argument, or on stdin');
  return [...(text === undefined ? [] : [{ text }]), ...others];
}

async function cancel(agent: RemoteA2aAgent, transcript: Transcript): Promise<void> {
  transcript.endLine();
  setTimeout(() => process.exit(EXIT_INTERRUPTED), CANCEL_WAIT_MS);
  // The task's end on the stream must not end the process first, as if it had merely failed.
  process.on('exit', () => process.exit(EXIT_INTERRUPTED));
  if (agent.task && !isTerminal(agent.task.status.state)) {
    await agent.cancel().then(
      ({ id }) => note(`task ${id} is cancelled`),
      (error) => warn(`the task could not be cancelled: ${error.message}`),
    );
  }
  process.exit(EXIT_INTERRUPTED);
}

/** The user's answers, a line each. Stdin is left alone until one is needed. */
class LineReader {
  #reader: Interface | undefined;
  #lines: AsyncIterator<string> | undefined;

  async next(): Promise<string | undefined> {
    if (!this.#lines && process.stdin.readableEnded) return undefined;
    this.#reader ??= createInterface({
      input: process.stdin,
      output: process.stdin.isTTY ? process.stderr : undefined,
    }).on('SIGINT', () => {
      process.stderr.write('\n');
      process.kill(process.pid, 'SIGINT');
    });
    this.#lines ??= this.#reader[Symbol.asyncIterator]();
    if (process.stdin.isTTY) this.#reader.prompt();
    const { done, value } = await this.#lines.next();
    // Ctrl-D leaves the cursor after the prompt.
    if (done && process.stdin.isTTY) process.stderr.write('\n');
    return value;
  }

  close(): void {
    this.#reader?.close();
  }
}

function truncate(text: string): string {
  return text.length > MAX_TRAFFIC_CHARS ? `${text.slice(0, MAX_TRAFFIC_CHARS)}… (${text.length} characters)` : text;
}
