import type { HistoryOptions } from '../model/agent.js';
import { fromBase64Url } from '../model/base64url.js';
import { BYTES_PER_VALUE } from '../model/budget.js';
import { copyJson } from '../model/json.js';
import { hasContent } from '../model/parts.js';
import type { Artifact, Message } from '../model/task.js';
import { isFromUser, type Task } from '../model/task.js';
import type { TaskKeys, TaskStore } from '../stores/store.js';
import { readRecord } from './loading.js';
import type { PrivateFields } from './private-state.js';
import { parsePrivateState } from './private-state.js';
import type { TaskRecord } from './records.js';

const DEFAULT_MESSAGES = 100;
const MAX_MESSAGES = 1000;
/** The place of artifacts is kept for this many turns of a task. Those of older turns are listed after those turns. */
const MAX_ORDERED_TURNS = 100;
const MAX_BYTES = 32 * 2 ** 20;

export interface ConversationSource {
  store: TaskStore;
  /** The keys of the running task. */
  keys: TaskKeys;
  /** That task before this turn, if it had one. */
  earlier: TaskRecord | undefined;
  /** Counts what is read against the server's budget, or throws. */
  reserve(bytes: number): void;
}

/** The latest messages of one caller's context. A task that would take them past `MAX_BYTES` is left out. */
export async function readConversation(
  { store, keys, earlier, reserve }: ConversationSource,
  { limit = DEFAULT_MESSAGES }: HistoryOptions = {},
): Promise<Message[]> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_MESSAGES)
    throw new RangeError(`The limit must be a whole number from 1 to ${MAX_MESSAGES}`);
  let messages = earlier ? exchangesOf(earlier) : [];
  let room = MAX_BYTES;
  for (const id of await store.latest(keys.scope, keys.context, limit + 1)) {
    if (messages.length >= limit) break;
    if (id === keys.id) continue;
    const bytes = await store.measure(id);
    if (bytes > room) continue;
    reserve(bytes);
    const record = await readRecord(store, id, {});
    const cost = bytes + (record?.values ?? 0) * BYTES_PER_VALUE;
    if (!record || cost > room) continue;
    reserve(cost - bytes);
    room -= cost;
    messages = [...exchangesOf(record), ...messages];
  }
  const latest = messages.slice(-limit);
  // An answer without its question would mislead.
  const first = latest.findIndex(isFromUser);
  return first === -1 ? [] : copyJson(latest.slice(first));
}

/** Each message of the caller, and then what the agent gave for it: its artifacts and its last message. Progress is left out. */
function exchangesOf({ task, privateState }: TaskRecord): Message[] {
  const { id: taskId, contextId, history = [], artifacts = [], status } = task;
  const artifactsBefore = new Map(parsePrivateState(privateState).artifactsBefore);
  const toMessage = ({ artifactId, parts }: Artifact): Message => ({
    messageId: artifactId,
    role: 'ROLE_AGENT',
    parts,
    taskId,
    contextId,
  });
  const messages: Message[] = [];
  let given = 0;

  function addAnswer(upTo: number, lastWord: Message | undefined): void {
    for (; given < Math.min(upTo, artifacts.length); given++) messages.push(toMessage(artifacts[given] as Artifact));
    if (lastWord && !isFromUser(lastWord)) messages.push(lastWord);
  }

  for (const [index, message] of history.entries()) {
    if (!isFromUser(message)) continue;
    if (index > 0) addAnswer(artifactsBefore.get(index) ?? 0, history[index - 1]);
    messages.push(message);
  }
  addAnswer(Infinity, status.state === 'TASK_STATE_WORKING' ? undefined : status.message);
  return messages.filter((message) => isFromUser(message) || hasContent(message.parts));
}

/** As a follow-up arrives, records how many artifacts the task has, so that the conversation lists them before it. */
export function noteArtifactOrder(fields: PrivateFields, { history = [], artifacts = [] }: Task): void {
  const earlier = fields.artifactsBefore ?? [];
  if (earlier.at(-1)?.[1] === artifacts.length) return;
  fields.artifactsBefore = [...earlier.slice(-MAX_ORDERED_TURNS), [history.length, artifacts.length]];
}

/** `turn.conversationKey`. It is hex, since a file name or a database key may ignore case. */
export function conversationKeyOf(scope: string, contextId: string, hash: (text: string) => string): string {
  const bytes = fromBase64Url(hash(JSON.stringify(['conversation', scope, contextId]))) as string;
  return Array.from(bytes.slice(0, 16), (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join('');
}
