import { indentJson } from '../../model/json/stringify.js';
import type { Step } from '../../model/steps.js';
import { type Artifact, type Message, type Part, type Task, type TaskStatus, textOf } from '../../model/task.js';
import { note, printable } from '../terminal.js';
import { save } from './files.js';

/** Shows a conversation as it goes: the answer on stdout, and all else on stderr. */
export class Transcript {
  /** What has been printed of each artifact, so that a whole task repeats none of it. */
  readonly #printed = new Map<string, string>();
  #current: string | undefined;
  #isMidLine = false;
  #lastStatus = '';

  constructor(private readonly folder: string | undefined) {}

  show({ task, update, message }: Step): void {
    const said = message ?? update?.message;
    if (said) this.#write('message', partsToText(said));
    if (!task) return;
    if (update?.artifactUpdate) this.#showArtifact(update.artifactUpdate.artifact, update.artifactUpdate.append);
    else if (!update) for (const artifact of task.artifacts ?? []) this.#showArtifact(artifact);
    if (!update?.artifactUpdate) this.#showStatus(task.status);
  }

  /** Ends the last line, and saves the files or says that there are some. */
  finish(last: Task | Message, isQuiet: boolean): void {
    this.endLine();
    const holders =
      'parts' in last ? [last] : [...(last.artifacts ?? []), ...(last.status.message ? [last.status.message] : [])];
    for (const [first, ...rest] of holders.flatMap(({ parts }) => filesIn(parts))) {
      const bytes = Buffer.concat([first, ...rest].map(({ raw = '' }) => Buffer.from(raw, 'base64')));
      if (this.folder) note(`saved ${save(this.folder, first, bytes)} (${bytes.length} bytes)`);
      else if (!isQuiet)
        note(`a file came (${first.filename ?? 'unnamed'}, ${bytes.length} bytes). To keep it, pass --save <folder>`);
    }
  }

  endLine(): void {
    if (this.#isMidLine) process.stdout.write('\n');
    this.#isMidLine = false;
  }

  #showArtifact(artifact: Artifact, append = false): void {
    const before = this.#printed.get(artifact.artifactId) ?? '';
    const text = partsToText(artifact);
    const isContinued = append || text.startsWith(before);
    if (!isContinued) this.endLine();
    this.#printed.set(artifact.artifactId, append ? before + text : text);
    this.#write(artifact.artifactId, append || !isContinued ? text : text.slice(before.length));
  }

  #showStatus({ state, message }: TaskStatus): void {
    const name = state.replace('TASK_STATE_', '').replace('_', '-').toLowerCase();
    const status = `${name} ${message?.messageId}`;
    if (status === this.#lastStatus) return;
    this.#lastStatus = status;
    // What the agent asks, or says last, is part of the answer.
    const isAnswer = message && ['completed', 'input-required', 'auth-required'].includes(name);
    const text = isAnswer ? partsToText(message) : '';
    // Some agents end with the text of their artifact again.
    if (text !== this.#printed.get(this.#current ?? '')) this.#write(status, text);
    if (isAnswer) this.#current = status;
    // On a terminal, a line of progress would break into the answer.
    if (this.#isMidLine && process.stdout.isTTY && process.stderr.isTTY) this.endLine();
    if (name !== 'submitted') note(message && !isAnswer ? `${name}: ${textOf(message, ' ')}` : name);
  }

  #write(source: string, text: string): void {
    if (text === '') return;
    if (source !== this.#current) this.endLine();
    this.#current = source;
    process.stdout.write(printable(text.replaceAll('\r\n', '\n')));
    this.#isMidLine = !text.endsWith('\n');
  }
}

function partsToText({ parts }: { parts: Part[] }): string {
  let all = '';
  for (const { text = '', data, url } of parts) {
    const line = data === undefined ? url : indentJson(data);
    all += line === undefined ? text : `${all === '' || all.endsWith('\n') ? '' : '\n'}${line}\n`;
  }
  return all;
}

/** The parts that hold bytes. Those in a row with one name are chunks of one file. */
function filesIn(parts: Part[]): [Part, ...Part[]][] {
  const files: [Part, ...Part[]][] = [];
  for (const [index, part] of parts.entries()) {
    if (part.raw === undefined) continue;
    const earlier = parts[index - 1];
    if (earlier?.raw !== undefined && part.filename && earlier.filename === part.filename) files.at(-1)?.push(part);
    else files.push([part]);
  }
  return files;
}
