import type { Authenticate, Caller } from './caller.js';
import type { AgentCard } from './card.js';
import { encodePart } from './file-bytes.js';
import { isObject, type JsonObject, type Loose } from './json.js';
import type { SendMessageConfiguration } from './requests.js';
import type { Artifact, Message, Part, Task, TaskState } from './task.js';

/**
 * An agent that you write: a card and a `run` function. Its code names no protocol version or binding.
 *
 * @example
 * import { type Agent, inputRequired } from 'a2a-interop/server';
 *
 * export default {
 *   card: { name: 'Weather', description: 'Forecasts by city' },
 *   async *run({ text }) {
 *     if (!text) return yield inputRequired('Which city?');
 *     yield 'Sunny ';
 *     yield 'all week.';
 *   },
 * } satisfies Agent;
 */
export interface Agent {
  /** Describes the agent to callers. Only `name` and `description` are required. */
  card: AgentCardInput;
  /**
   * Handles one turn, which is one message from a caller. It yields or returns its output. Returning completes the
   * task, and throwing fails it.
   */
  run(turn: RunContext): RunResult;
  /** Identifies each caller. The `authenticate` option of `toA2a` overrides it. Default: callers are anonymous. */
  authenticate?: Authenticate;
  /** Card fields that only authenticated callers see, or a function of the caller that returns them. Default: none. */
  extendedCard?:
    | Partial<AgentCardInput>
    | ((caller: Caller) => Partial<AgentCardInput> | Promise<Partial<AgentCardInput>>);
  /** Rejects a request that has a decimal with more digits than a `number` keeps. Default false: it is rounded. */
  exactNumbers?: boolean;
  /** Returns fields that override `card`, for an agent that learns them only after it has started. */
  resolveCard?(): Promise<Partial<AgentCardInput>>;
}

/** What `run` returns: a generator of outputs, or a single output. A returned value counts as a last yield. */
export type RunResult =
  | { [Symbol.asyncIterator](): AsyncIterator<AgentOutput, ReturnedOutput, undefined> }
  | { [Symbol.iterator](): Iterator<AgentOutput, ReturnedOutput, undefined> }
  | AgentOutput
  | Promise<ReturnedOutput>;

/** What `run`, or its generator, may end with: a last output, or nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement returns void, not undefined
export type ReturnedOutput = AgentOutput | undefined | void;

/**
 * The card of an agent that you host. The server adds the addresses. Defaults: version `1.0.0`, one skill made from the
 * name and description, any input type, text output, and streaming and push notifications on.
 */
export type AgentCardInput = Pick<AgentCard, 'name' | 'description'> &
  Partial<Omit<AgentCard, 'supportedInterfaces' | 'signatures'>>;

/** The argument of an agent's `run`: the caller's message, and all that is known about this turn. */
export interface RunContext {
  /** The caller's message, in the JSON of 1.0. Its `parts` hold any files and data. */
  message: Message;
  /** The message's text parts, joined by line breaks. */
  text: string;
  /** The task as it stood before this message. It is `undefined` on the task's first turn. */
  task: Task | undefined;
  /** The id of the task that this turn belongs to. */
  taskId: string;
  /**
   * The id that groups this task with the others of its conversation. A caller can choose it, so two callers may use
   * the same one.
   */
  contextId: string;
  /**
   * 32 hex digits that identify this caller's conversation with this agent. Key your own sessions and files by it,
   * never by `contextId`.
   */
  conversationKey: string;
  /** Your own JSON, which is saved with the task for its next turn. Callers never see it. It starts as `{}`. */
  state: JsonObject;
  /** Loads this caller's earlier messages in the conversation and the agent's answers, across tasks, oldest first. */
  history(options?: HistoryOptions): Promise<Message[]>;
  /** The authenticated caller. It is `undefined` if the server does not authenticate callers. */
  caller: Caller | undefined;
  /** The tenant that the request names, if any. Only 1.0 has tenants. */
  tenant: string | undefined;
  /** Aborts when the task is cancelled or the server stops. It does not abort when the caller disconnects. */
  signal: AbortSignal;
  /** The request's A2A settings, such as `acceptedOutputModes`. */
  configuration: SendMessageConfiguration;
  /** The request's `metadata`. The message's own is in `message.metadata`. */
  metadata: JsonObject;
  /** The protocol version that the caller speaks: `0.3` or `1.0`. */
  version: string;
  /** The URIs of the extensions that the caller asked for and the card declares. */
  extensions: readonly string[];
}

/** The options of a turn's `history()`. */
export interface HistoryOptions {
  /** How many of the latest messages to return, up to 1,000. Default 100. */
  limit?: number;
}

/** A message whose ids and role may be left out. */
export type MessageInput = Loose<Pick<Message, 'parts'> & Partial<Message>>;

/**
 * What an agent yields: a string, which is appended to its answer, or a 1.0 stream event without its ids. Functions
 * such as `working`, `artifact` and `inputRequired` make the events.
 */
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

/** The content of a message or an artifact: text, a part, or a list of those. */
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

/**
 * Makes an output that reports progress. The task keeps running.
 *
 * @example
 * import { type Agent, working } from 'a2a-interop/server';
 *
 * export const run: Agent['run'] = async function* () {
 *   yield working('Searching the archive');
 *   yield 'Found 3 documents.';
 * };
 */
export const working = statusOutput('TASK_STATE_WORKING');
/**
 * Makes an output that pauses the task with a question, and ends the turn. The caller's answer calls `run` again.
 *
 * @example
 * import { type Agent, inputRequired } from 'a2a-interop/server';
 *
 * export const run: Agent['run'] = ({ task, text }) => (task ? `Sunny in ${text}.` : inputRequired('Which city?'));
 */
export const inputRequired = statusOutput('TASK_STATE_INPUT_REQUIRED');
/**
 * Makes an output that asks the caller for credentials. The agent may wait for them and continue, or return and receive
 * them in the next turn.
 */
export const authRequired = statusOutput('TASK_STATE_AUTH_REQUIRED');
/** Makes an output that completes the task with a status message. Returning from `run` completes it without one. */
export const completed = statusOutput('TASK_STATE_COMPLETED');
/**
 * Makes an output that fails the task with a reason for the caller. If `run` throws instead, the caller sees only "The
 * agent failed".
 */
export const failed = statusOutput('TASK_STATE_FAILED');
/** Makes an output that ends the task because the agent declines to do it. */
export const rejected = statusOutput('TASK_STATE_REJECTED');

/**
 * Makes an output that answers with a message and creates no task. After any other output, it completes the task as its
 * status message.
 *
 * @example
 * import { type Agent, reply } from 'a2a-interop/server';
 *
 * export const run: Agent['run'] = () => reply('Hello!');
 */
export function reply(content: Content): AgentOutput {
  return { message: { parts: toParts(content) } };
}

/**
 * Makes an output that adds an artifact to the task. An artifact is a result, such as a file or structured data.
 * `fields` may give its `name`, `description` or `metadata`.
 *
 * @example
 * import { type Agent, artifact } from 'a2a-interop/server';
 *
 * export const run: Agent['run'] = async function* () {
 *   yield artifact({ data: { city: 'Lisbon', high: 24 } }, { name: 'forecast' });
 *   yield artifact({ raw: new TextEncoder().encode('Lisbon,24'), mediaType: 'text/csv', filename: 'forecast.csv' });
 * };
 */
export function artifact(content: Content, fields: Loose<Partial<Omit<Artifact, 'parts'>>> = {}): AgentOutput {
  return { artifactUpdate: { artifact: { parts: toParts(content), ...fields }, lastChunk: true } };
}
