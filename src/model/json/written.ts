import type { Fields } from '../json.js';
import { RawText } from './raw-text.js';

// A task that a store has as text need not be written again for an answer in the model's own dialect.

const WRITTEN = Symbol('written');

/** Notes the JSON of an object that will not change. A copy of the object does not have the note. */
export function noteWritten<T extends object>(value: T, json: string | undefined): T {
  return json ? Object.defineProperty(value, WRITTEN, { value: new RawText(json) }) : value;
}

/** An operation's result, with its task as JSON if that is at hand. */
export function withWrittenTask(result: unknown): unknown {
  const { [WRITTEN]: own, task } = Object(result);
  return own ?? (task?.[WRITTEN] ? { ...(result as Fields), task: task[WRITTEN] } : result);
}
