import type { AgentCard } from './card.js';
import type { JsonObject } from './json.js';
import type { SendMessageConfiguration } from './requests.js';
import type { Caller } from './service.js';
import type { Artifact, Message, Part, Task, TaskState } from './task.js';

/** An agent, written once for every version and binding. */
export interface Agent {
  card: AgentCardInput;
  /** Takes one turn. Returning completes the task, and throwing fails it. */
  run(
    turn: RunContext,
  ):
    | AsyncIterable<AgentOutput>
    | Iterable<AgentOutput>
    | AgentOutput
    | Promise<AgentOutput | undefined>
    | Promise<void>;
  /** What authenticated callers see on top of the card. */
  extendedCard?:
    | Partial<AgentCardInput>
    | ((caller: Caller) => Partial<AgentCardInput> | Promise<Partial<AgentCardInput>>);
  /** Refuse a request with a number that a double would round, rather than round it. */
  exactNumbers?: boolean;
  /** What goes on top of the card, for an agent that learns it only after starting. */
  resolveCard?(): Promise<Partial<AgentCardInput>>;
}

/** A card with only what the author knows. The server adds the interfaces, and the rest has defaults. */
export type AgentCardInput = Pick<AgentCard, 'name' | 'description'> &
  Partial<Omit<AgentCard, 'supportedInterfaces' | 'signatures'>>;

export interface RunContext {
  message: Message;
  /** The message's text parts, joined by line breaks. */
  text: string;
  /** The task as it stood before this message. Only on a follow-up turn. */
  task: Task | undefined;
  taskId: string;
  contextId: string;
  /** Absent where callers are anonymous. */
  caller: Caller | undefined;
  tenant: string | undefined;
  /** Aborts when the task is cancelled, or the server stops. A caller that merely leaves does not abort it. */
  signal: AbortSignal;
  configuration: SendMessageConfiguration;
  metadata: JsonObject;
  /** The protocol version that the caller speaks. */
  version: string;
  /** The URIs of the extensions that the caller asked for and the card declares. */
  extensions: readonly string[];
}

export type MessageInput = Pick<Message, 'parts'> & Partial<Message>;

/** Text for the answer artifact, or a 1.0 stream event with its ids left out. */
export type AgentOutput =
  | string
  | { statusUpdate: { status: { state: TaskState; message?: MessageInput }; metadata?: JsonObject } }
  | {
      artifactUpdate: {
        artifact: Pick<Artifact, 'parts'> & Partial<Artifact>;
        append?: boolean;
        lastChunk?: boolean;
        metadata?: JsonObject;
      };
    }
  | { message: MessageInput };

/** Text, a part, or several of either. */
export type Content = string | Part | (string | Part)[];

export function toParts(content: Content): Part[] {
  return (Array.isArray(content) ? content : [content]).map((part) =>
    typeof part === 'string' ? { text: part } : part,
  );
}

function status(state: TaskState) {
  return (content?: Content): AgentOutput => ({
    statusUpdate: { status: content === undefined ? { state } : { state, message: { parts: toParts(content) } } },
  });
}

/** Reports progress. */
export const working = status('TASK_STATE_WORKING');
/** Ends the turn with a question. The answer starts the next one. */
export const inputRequired = status('TASK_STATE_INPUT_REQUIRED');
/** Asks for credentials. The agent may wait for them and go on, or return and get them in the next turn. */
export const authRequired = status('TASK_STATE_AUTH_REQUIRED');
export const completed = status('TASK_STATE_COMPLETED');
/** Fails the task with a reason that the caller may see, which an exception's text is not. */
export const failed = status('TASK_STATE_FAILED');
export const rejected = status('TASK_STATE_REJECTED');

/** A direct reply, with no task. */
export function reply(content: Content): AgentOutput {
  return { message: { parts: toParts(content) } };
}

/** A whole artifact. */
export function artifact(content: Content, fields: Partial<Omit<Artifact, 'parts'>> = {}): AgentOutput {
  return { artifactUpdate: { artifact: { parts: toParts(content), ...fields }, lastChunk: true } };
}
