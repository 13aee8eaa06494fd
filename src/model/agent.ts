import type { Authenticate, Caller } from './caller.js';
import type { AgentCard } from './card.js';
import { encodePart } from './file-bytes.js';
import { isObject, type JsonObject, type Loose } from './json.js';
import type { SendMessageConfiguration } from './requests.js';
import type { Artifact, Message, Part, Task, TaskState } from './task.js';

/** An agent, written once for every version and binding. */
export interface Agent {
  card: AgentCardInput;
  /** Takes one turn. Returning completes the task, and throwing fails it. */
  run(turn: RunContext): RunResult;
  /** Says who is calling. The option `authenticate` of `toA2a` outranks it. */
  authenticate?: Authenticate;
  /** What authenticated callers see on top of the card. */
  extendedCard?:
    | Partial<AgentCardInput>
    | ((caller: Caller) => Partial<AgentCardInput> | Promise<Partial<AgentCardInput>>);
  /** Refuse a request with a number that a double would round, rather than round it. */
  exactNumbers?: boolean;
  /** What goes on top of the card, for an agent that learns it only after starting. */
  resolveCard?(): Promise<Partial<AgentCardInput>>;
}

/** What `run` gives back: its outputs as a generator, or just one. A returned value counts as a last yield. */
export type RunResult =
  | { [Symbol.asyncIterator](): AsyncIterator<AgentOutput, ReturnedOutput, undefined> }
  | { [Symbol.iterator](): Iterator<AgentOutput, ReturnedOutput, undefined> }
  | AgentOutput
  | Promise<ReturnedOutput>;

// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement returns void, not undefined
export type ReturnedOutput = AgentOutput | undefined | void;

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
  /** Names this caller's conversation with this agent, in 32 hex digits. Unlike `contextId`, it is safe to key anything by. */
  conversationKey: string;
  /** JSON of the agent's own, which is saved with the task and never shown to callers. It is `{}` at first. */
  state: JsonObject;
  /** This caller's conversation before this message, across its tasks and with their answers, oldest first. */
  history(options?: HistoryOptions): Promise<Message[]>;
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

export interface HistoryOptions {
  /** The most messages to give, from the end. Default 100, and at most 1,000. */
  limit?: number;
}

/** A message whose ids and role may be left out. */
export type MessageInput = Loose<Pick<Message, 'parts'> & Partial<Message>>;

/** Text for the answer artifact, or a 1.0 stream event with its ids left out. */
export type AgentOutput =
  | string
  | { statusUpdate: { status: { state: TaskState; message?: MessageInput }; metadata?: object } }
  | {
      artifactUpdate: {
        artifact: Loose<Pick<Artifact, 'parts'> & Partial<Artifact>>;
        append?: boolean;
        lastChunk?: boolean;
        metadata?: object;
      };
    }
  | { message: MessageInput };

/** Text, a part, or several of either. */
export type Content = string | Loose<Part> | (string | Loose<Part>)[];

function toParts(content: Content): Loose<Part>[] {
  return (Array.isArray(content) ? content : [content]).map((part) =>
    typeof part === 'string' ? { text: part } : encodePart(part),
  );
}

export function toMessageInput(input: Content | MessageInput): MessageInput {
  return isObject(input) && 'parts' in input ? (input as MessageInput) : { parts: toParts(input as Content) };
}

function statusOutput(state: TaskState) {
  return (content?: Content): AgentOutput => ({
    statusUpdate: { status: content === undefined ? { state } : { state, message: { parts: toParts(content) } } },
  });
}

/** Reports progress. */
export const working = statusOutput('TASK_STATE_WORKING');
/** Ends the turn with a question. The answer starts the next one. */
export const inputRequired = statusOutput('TASK_STATE_INPUT_REQUIRED');
/** Asks for credentials. The agent may wait for them and go on, or return and get them in the next turn. */
export const authRequired = statusOutput('TASK_STATE_AUTH_REQUIRED');
export const completed = statusOutput('TASK_STATE_COMPLETED');
/** Fails the task with a reason that the caller may see, which an exception's text is not. */
export const failed = statusOutput('TASK_STATE_FAILED');
export const rejected = statusOutput('TASK_STATE_REJECTED');

/** A direct reply, with no task. */
export function reply(content: Content): AgentOutput {
  return { message: { parts: toParts(content) } };
}

/** A whole artifact. */
export function artifact(content: Content, fields: Loose<Partial<Omit<Artifact, 'parts'>>> = {}): AgentOutput {
  return { artifactUpdate: { artifact: { parts: toParts(content), ...fields }, lastChunk: true } };
}
