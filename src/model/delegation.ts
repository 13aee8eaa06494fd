import type { AgentOutput, Content, MessageInput, RunContext } from './agent.js';
import type { ErrorCode } from './errors.js';
import type { EventStream } from './event-stream.js';
import type { Step } from './steps.js';
import type { Artifact, Message, Part, Task, TaskState } from './task.js';

// What a remote agent and a hosted turn know of each other. The work is in runtime/delegation/, which a browser need not load.

/** The options of `delegate`. */
export interface DelegateOptions {
  /** What to send to the other agent: text, parts or a message. Default: the caller's request. */
  input?: Content | MessageInput;
  /**
   * Identifies this delegation within the task, so that a later turn resumes it. Default: its position among the
   * delegations to the same agent.
   */
  key?: string;
  /** The request's metadata. Default: the caller's if there is no `input`, else none. */
  metadata?: object;
}

/** How a delegation ended. It leaves out the other agent's task and context ids. */
export interface DelegationOutcome {
  /** The final state. A reply without a task counts as completed, and a call that threw as failed. */
  state: TaskState;
  /** The answer, or the reason why there is none. */
  text: string;
  /** The same as parts, including files and data. */
  parts: Part[];
  /** The artifacts that the other agent produced. */
  artifacts: Artifact[];
  /** The delegate's direct reply, or the message of its last status. */
  message?: Pick<Message, 'parts' | 'metadata' | 'extensions'>;
  /** Set if the call itself failed, for example on a timeout. Its message may contain the other agent's address. */
  error?: { code: ErrorCode; message: string };
}

/** What `delegate` returns. Use it with `yield*`: it yields the other agent's progress, and returns the outcome. */
export type Delegation = AsyncGenerator<AgentOutput, DelegationOutcome, undefined>;

/** A remote agent, as a turn uses it. */
export interface Delegate {
  /** Its host and path, or its card's name. */
  name: string;
  /** Tells it from any other agent, and is the same in every process. */
  identity: string;
  /** Set if this is all that it takes to call it. */
  url: string | undefined;
  /** Finds the agent, and sends it no message. */
  connect(): Promise<{ card: { name: string } }>;
  stream(message: Message, metadata: object | undefined): EventStream<Step>;
  get(taskId: string, signal: AbortSignal): Promise<Task>;
  cancel(taskId: string): Promise<unknown>;
}

/** A turn's side of `RemoteA2aAgent`'s methods of the same names. */
export interface Delegator {
  delegate(remote: Delegate, turn: RunContext, options: DelegateOptions): Delegation;
  run(remote: Delegate, turn: RunContext): AsyncGenerator<AgentOutput, void, undefined>;
  consult(remote: Delegate, input: Content | MessageInput, signal: AbortSignal | undefined): Promise<Step>;
  /** For adapters: waits until no other running task of the conversation has this lock, and holds it for the turn. */
  lock(name: string): Promise<void>;
}

// An agent module may import its own copy of this package, so these symbols are global.
export const DELEGATOR = Symbol.for('a2a-interop.delegator');
const DELEGATES = Symbol.for('a2a-interop.delegates');
const MAX_DELEGATES = 1000;

export function delegatorOf(turn: RunContext): Delegator {
  const open = (turn as { [DELEGATOR]?: () => Delegator } | undefined)?.[DELEGATOR];
  if (!open) throw new TypeError('To delegate, pass the turn that run was given, or a copy made by spreading it');
  return open();
}

export type DelegateRef = { deref(): Delegate | undefined };

/** The remote agents that this process made last. After a restart, a cancel finds its credentials among them. */
export function knownDelegates(): DelegateRef[] {
  const holder = globalThis as { [DELEGATES]?: DelegateRef[] };
  holder[DELEGATES] ??= [];
  return holder[DELEGATES];
}

export function registerDelegate(delegate: Delegate): void {
  const known = knownDelegates();
  // Workers with an older compatibility date have no WeakRef.
  if (known.push(globalThis.WeakRef ? new WeakRef(delegate) : { deref: () => delegate }) > MAX_DELEGATES) known.shift();
}
