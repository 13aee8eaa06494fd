import type { Message, Part } from '../../model/task.js';

const MAX_NAME_CHARS = 100;
/** A longer text file would crowd the rest out of a model's context. */
const MAX_TEXT_BYTES = 256 * 1024;
const TEXT_TYPE = /^text\/|^application\/([\w.-]+\+)?(json|xml|yaml|x-yaml|x-ndjson)$/;

export function isFile({ raw, url }: Part): boolean {
  return raw !== undefined || url !== undefined;
}

/** Without its parameters. */
export function mediaTypeOf({ mediaType }: Part): string {
  return mediaType?.split(';')[0]?.trim().toLowerCase() || 'application/octet-stream';
}

/** What a short text file says. Every model reads text, while many refuse a file of a type such as `text/csv`. */
export function textOfFile(file: Part): string | undefined {
  const { raw, mediaType = '' } = file;
  if (raw === undefined || raw.length * 0.75 > MAX_TEXT_BYTES || !TEXT_TYPE.test(mediaTypeOf(file))) return undefined;
  try {
    const charset = /;\s*charset="?([\w-]+)/i.exec(mediaType)?.[1];
    return new TextDecoder(charset, { fatal: true }).decode(Uint8Array.from(atob(raw), (char) => char.charCodeAt(0)));
  } catch {
    return undefined;
  }
}

/** The files of one caller's conversation, each under a name of its own, by which a model can pass it on. */
export class FileCatalog {
  readonly #files = new Map<string, Part>();
  /** For each file name, the name that each content has been given. */
  readonly #namesakes = new Map<string, Map<string | undefined, string>>();
  /** The names of those that the running task has given to its caller. */
  readonly #shown = new Set<string>();

  constructor(conversation: Message[], taskId: string) {
    for (const message of conversation)
      for (const file of message.parts.filter(isFile)) {
        const name = this.add(file);
        if (message.role === 'ROLE_AGENT' && message.taskId === taskId) this.#shown.add(name);
      }
  }

  /** Oldest first. */
  get entries(): [name: string, file: Part][] {
    return [...this.#files];
  }

  get(name: string): Part | undefined {
    return this.#files.get(name);
  }

  /** Returns its name. A later file never takes the name of an earlier one, which an approved call may mean. */
  add(file: Part): string {
    const base = file.filename?.slice(0, MAX_NAME_CHARS) || 'file';
    const namesakes = this.#namesakes.get(base) ?? new Map<string | undefined, string>();
    this.#namesakes.set(base, namesakes);
    let name = namesakes.get(file.raw ?? file.url);
    if (name !== undefined) return name;
    name = base;
    for (let number = namesakes.size + 1; this.#files.has(name); number++) name = `${base} (${number})`;
    namesakes.set(file.raw ?? file.url, name);
    this.#files.set(name, file);
    return name;
  }

  /** Whether this is the first time. A task that goes on after a question still has the files that it had before. */
  markShown(name: string): boolean {
    const isFirst = !this.#shown.has(name);
    this.#shown.add(name);
    return isFirst;
  }
}
