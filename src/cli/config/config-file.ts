import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { asWebUrl } from '../../client/discovery.js';
import { isObject } from '../../model/json.js';
import { readTextFile } from '../text-file.js';
import { UsageError } from '../usage-error.js';

const MAX_DEPTH = 8;
/** An agent's security settings. An empty one is an error, since ignoring it would leave the agent unprotected. */
const SECURITY_KEYS: unknown[] = ['allow', 'oauth', 'tls', 'ca', 'cert', 'key'];

type KeyPath = readonly PropertyKey[];

/** A YAML or JSON file that can name the line of each mistake in it. */
export class ConfigFile {
  readonly #lines = new LineCounter();
  readonly #document;

  constructor(private readonly file: string) {
    const source = readTextFile(file);
    this.#document = parseDocument(source, {
      lineCounter: this.#lines,
      schema: 'failsafe',
      merge: true,
      prettyErrors: false,
    });
    const [error] = this.#document.errors;
    if (!error) return;
    // Copying from a web page can add these, and the YAML parser would report some other error.
    const pasted = /^```|\u00a0/m.exec(source);
    const cause = pasted ? `remove the ${pasted[0] === '```' ? 'Markdown fence' : 'no-break space'}` : error.message;
    throw new UsageError(`${file}, line ${this.#lines.linePos(pasted?.index ?? error.pos[0]).line}: ${cause}`);
  }

  /** The file's content, with each `${NAME}` replaced from the environment and each empty value left out. */
  read(): Record<string, unknown> {
    const expand = (value: unknown, path: KeyPath): unknown => {
      if (path.length > MAX_DEPTH) throw this.errorAt(path.slice(0, 2), 'is nested too deep, or is an alias of itself');
      if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
      if (isObject(value))
        return Object.fromEntries(
          Object.entries(value)
            .filter(([key, item]) => !this.#isUnset([...path, key], item))
            .map(([key, item]) => [key, expand(item, [...path, key])]),
        );
      return String(value).replace(/\$\{(\w+)\}/g, (_, name: string) => {
        if (!process.env[name]) throw this.errorAt(path, `needs the environment variable ${name}, which is not set`);
        return process.env[name];
      });
    };
    let content: unknown;
    try {
      content = this.#document.toJS();
    } catch (error) {
      throw new UsageError(`${this.file}: ${(error as Error).message}`);
    }
    if (!isObject(content))
      throw new UsageError(`${this.file} must hold keys and values, with the agents under "agents"`);
    return expand(content, []) as Record<string, unknown>;
  }

  /** A file is looked for beside this one. */
  pathOf(given: string): string {
    return resolve(dirname(this.file), given);
  }

  urlOrFile(given: string, path: KeyPath, mustExist = true): string {
    const file = this.pathOf(given);
    try {
      if (asWebUrl(given)) return given;
      if (mustExist) readFileSync(file);
      return file;
    } catch {
      throw this.errorAt(path, 'is neither a valid http(s) URL with no credentials in it, nor a file that can be read');
    }
  }

  /** It never quotes a value, which may be a secret. */
  errorAt(path: KeyPath, problem: string): UsageError {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const marker = pair?.key ?? node;
      offset = (isNode(marker) ? marker.range?.[0] : undefined) ?? offset;
    }
    return new UsageError(`${this.file}, line ${this.#lines.linePos(offset).line}: ${path.join('.')} ${problem}`);
  }

  /** A setting with no value is unset. An agent with none is a mistake, and so is what would leave one unguarded. */
  #isUnset(path: KeyPath, value: unknown): boolean {
    const node = this.#document.getIn(path, true);
    const isNull =
      value === null || (isScalar(node) && node.type === 'PLAIN' && /^(|~|null)$/.test(String(node.value)));
    if (isNull && (path.at(-2) === 'headers' || (path.length > 2 && SECURITY_KEYS.includes(path.at(-1)))))
      throw this.errorAt(path, 'has no value');
    return isNull && path.length !== 2;
  }
}
