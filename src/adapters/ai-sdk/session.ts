import type { RunContext } from '../../model/agent.js';
import type { Message } from '../../model/task.js';
import type { FileCatalog } from './files.js';
import type { Transcript } from './pause.js';

/** What the adapter's three functions share during one turn. */
export interface Session {
  history?: Promise<Message[]>;
  files?: Promise<FileCatalog>;
  /** What `toModelMessages` last gave the model of this task. */
  transcript?: Transcript;
}

/** Keyed by a member of the turn, so that a copy such as `{ ...turn, message }` finds the same session. */
const sessions = new WeakMap<RunContext['history'], Session>();

export function sessionOf({ history }: RunContext): Session {
  const session = sessions.get(history) ?? {};
  sessions.set(history, session);
  return session;
}

/** Each reading costs queries, and counts against the server's memory, so it is made once. */
export function historyOf(turn: RunContext): Promise<Message[]> {
  const session = sessionOf(turn);
  session.history ??= turn.history();
  return session.history;
}
