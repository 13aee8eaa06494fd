import { parseJson } from '../model/json/parse.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { JsonObject } from '../model/json.js';
import type { DelegationRecord, MessageContent } from './delegation/records.js';
import { InvalidOutput } from './outputs.js';

const MAX_CHARS = 32 * 2 ** 20;

/** All that is kept with a task and hidden from its callers. */
export interface PrivateFields {
  /** `turn.state`. */
  agent?: JsonObject;
  /** How many artifacts the task had when each later message came, by its place in the history. It orders the conversation. */
  artifactsBefore?: [place: number, count: number][];
  delegations?: DelegationRecord[];
  /** The default input of a delegation: its place in the history, or itself if the agent changed it. */
  request?: number | MessageContent;
}

export function parsePrivateState(json: string | undefined): PrivateFields {
  return json === undefined ? {} : (parseJson(json, Infinity) as PrivateFields);
}

/** A task's private fields during a turn. Until someone looks at them, they cost nothing. */
export class PrivateState {
  #fields: PrivateFields | undefined;

  constructor(private saved: string | undefined) {}

  get fields(): PrivateFields {
    this.#fields ??= parsePrivateState(this.saved);
    return this.#fields;
  }

  /** Their JSON, if it has changed since it was last taken. */
  takeChange(): string | undefined {
    if (!this.#fields) return undefined;
    let json: string;
    try {
      json = stringifyJson(this.#fields);
    } catch {
      throw new InvalidOutput('turn.state must be JSON, with no cycles');
    }
    if (json.length > MAX_CHARS) throw new InvalidOutput(`turn.state is past the limit of ${MAX_CHARS} characters`);
    if (json === this.saved) return undefined;
    this.saved = json;
    return json;
  }
}
