import type { AgentOutput, MessageInput, RunContext } from '../model/agent.js';
import { setBackgroundTimeout } from '../model/async.js';
import { bytesToBase64Url } from '../model/base64url.js';
import type { EventStream } from '../model/event-stream.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isObject } from '../model/json.js';
import type { Step } from '../model/steps.js';
import { type Artifact, isSettled, isTerminal, type Message, type Task, type TaskStatus } from '../model/task.js';
import { CARRY_KEY } from '../wire/codec.js';

interface Delegate {
  stream(message: Message, options: Pick<RunContext, 'metadata'> & { signal?: AbortSignal }): EventStream<Step>;
  cancel(taskId: string): Promise<unknown>;
}

const MAX_CONVERSATIONS = 10_000;
const ID_WAIT_MS = 5000;

/** Takes a hosted agent's turn by handing it to a remote one. */
export class Delegation {
  /** The remote context of each local one, oldest first. */
  readonly #contexts = new Map<string, string>();

  constructor(
    private readonly address: string,
    private readonly remote: Delegate,
  ) {}

  async *run({
    message,
    task,
    contextId,
    caller,
    tenant,
    metadata,
    signal,
  }: RunContext): AsyncGenerator<AgentOutput, void, undefined> {
    // Callers can read the note that holds this, and must not learn the remote's address from it.
    const name = await hashAddress(this.address);
    const conversation = JSON.stringify([caller?.issuer, caller?.id, tenant, contextId]);
    // A paused remote task is noted on the local one, so that it can be continued after a restart or on another replica.
    const noted = task?.metadata?.[CARRY_KEY];
    const paused =
      isObject(noted) && noted.delegate === name && noted.status === task?.status.message?.messageId
        ? noted
        : undefined;
    const ids = paused
      ? { taskId: paused.taskId as string, contextId: paused.contextId as string }
      : { contextId: this.#contexts.get(conversation) };
    const sent = { ...withoutIds(message), messageId: crypto.randomUUID(), role: message.role, ...ids };

    let latest: Task | undefined;
    const leaving = new AbortController();
    const cancel = () => {
      // The remote task cannot be cancelled until its id has come.
      if (!latest) return void setBackgroundTimeout(() => leaving.abort(signal.reason), ID_WAIT_MS);
      if (!isSettled(latest.status.state)) this.remote.cancel(latest.id).catch(() => {});
      leaving.abort(signal.reason);
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', cancel);
    try {
      for await (const step of this.remote.stream(sent, { metadata, signal: leaving.signal })) {
        if (!latest) this.#remember(conversation, (step.task ?? step.message).contextId);
        if (!step.task) return yield { message: withoutIds(step.message) };
        const before = latest;
        latest = step.task;
        if (signal.aborted) return before ? undefined : cancel();
        const { artifactUpdate, statusUpdate, message: late } = step.update ?? {};
        if (artifactUpdate)
          yield { artifactUpdate: { ...artifactUpdate, artifact: withTaskSuffix(artifactUpdate.artifact, latest) } };
        else if (late) return yield { message: withoutIds(late) };
        else if (!statusUpdate)
          yield* changedArtifacts(before ? artifactsOf(before) : task?.artifacts, artifactsOf(latest));
        if (statusUpdate?.status.message && !isSettled(statusUpdate.status.state))
          yield toStatusOutput(name, latest, statusUpdate.status);
      }
    } finally {
      signal.removeEventListener('abort', cancel);
    }
    // Plain success is left unsaid, so that the agent that delegated can go on.
    if (latest && (latest.status.state !== 'TASK_STATE_COMPLETED' || latest.status.message))
      yield toStatusOutput(name, latest, latest.status);
  }

  readonly #waiting = new Map<string, string>();

  async consult(turn: RunContext, input: MessageInput, given: AbortSignal | undefined): Promise<Step> {
    const key = turn.conversationKey;
    const signal = given ? AbortSignal.any([turn.signal, given]) : turn.signal;
    const ids = { contextId: this.#contexts.get(key), taskId: this.#waiting.get(key) };
    const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', ...input, ...ids } as Message;
    let last: Step | undefined;
    this.#waiting.delete(key);
    try {
      for await (last of this.remote.stream(message, { metadata: {}, signal }))
        this.#remember(key, (last.task ?? last.message).contextId);
    } finally {
      if (signal.aborted && last?.task) this.remote.cancel(last.task.id).catch(() => {});
    }
    if (last?.task && !isTerminal(last.task.status.state)) this.#waiting.set(key, last.task.id);
    return last as Step;
  }

  #remember(conversation: string, remoteContextId: string | undefined): void {
    if (!remoteContextId) return;
    this.#contexts.delete(conversation);
    this.#contexts.set(conversation, remoteContextId);
    if (this.#contexts.size > MAX_CONVERSATIONS) this.#contexts.delete(this.#contexts.keys().next().value as string);
  }
}

/** `name` stands for the remote agent in the note of a paused task. */
function toStatusOutput(name: string, { id, contextId = '' }: Task, { state, message }: TaskStatus): AgentOutput {
  const said = message?.parts.length ? withoutIds(message) : undefined;
  if (state !== 'TASK_STATE_INPUT_REQUIRED' && state !== 'TASK_STATE_AUTH_REQUIRED')
    return { statusUpdate: { status: { state, message: said } } };
  const question = { parts: [{ text: 'More input is needed' }], ...said, messageId: crypto.randomUUID() };
  const note = { delegate: name, status: question.messageId, taskId: id, contextId };
  return { statusUpdate: { status: { state, message: question }, metadata: { [CARRY_KEY]: note } } };
}

/** The same as `sha256`, whose library a browser then need not load. */
async function hashAddress(address: string): Promise<string> {
  return bytesToBase64Url(new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(address))));
}

/** One agent's ids mean nothing to the other. */
function withoutIds({ parts, metadata, extensions }: Message): Pick<Message, 'parts' | 'metadata' | 'extensions'> {
  return { parts, metadata, extensions };
}

/** Agents reuse artifact ids, so one agent's artifact would replace another's. */
function withTaskSuffix(artifact: Artifact, { id }: Task): Artifact {
  return { ...artifact, artifactId: `${artifact.artifactId}-${id.slice(-8)}` };
}

function artifactsOf(task: Task): Artifact[] {
  return (task.artifacts ?? []).map((artifact) => withTaskSuffix(artifact, task));
}

function* changedArtifacts(before: Artifact[] | undefined, now: Artifact[]): Generator<AgentOutput> {
  for (const artifact of now) {
    const earlier = before?.find(({ artifactId }) => artifactId === artifact.artifactId);
    if (artifact.parts.length > 0 && (!earlier || stringifyJson(earlier) !== stringifyJson(artifact)))
      yield { artifactUpdate: { artifact } };
  }
}
