import { answerTooLarge } from '../../bindings/http/errors.js';
import type { Timer } from '../../model/async.js';
import type { Handler, Next, OperationCall, Reply } from '../../model/call.js';
import { A2aError, errorWithTaskId, hasCode } from '../../model/errors.js';
import type { Flow, Listener } from '../../model/event-stream.js';
import type { MarkedLast, TaskIds } from '../../model/events.js';
import { LAST_EVENT, MISSING_TASK_ID, makeStatusUpdate, toStatusUpdate } from '../../model/events.js';
import { mergeFields } from '../../model/json/fields.js';
import type { StreamOperation } from '../../model/operations.js';
import { appendParts, hasContent, hasText, sizeOfParts } from '../../model/parts.js';
import type { Repair } from '../../model/repair.js';
import type {
  Artifact,
  Message,
  Part,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskState,
  TaskStatusUpdateEvent,
} from '../../model/task.js';
import { endsStream, isSettled, isTerminal, textOf } from '../../model/task.js';
import { isAgnoReasoning } from '../../peers/agno.js';
import { answerIdFor, fetchAnswer, hasAnswer, isUnsuccessful, withAnswerFromHistory } from './history.js';
import { SentArtifacts } from './sent-artifacts.js';

/**
 * How long the end of a stream is held back for what may follow it. A correct agent closes at once, which ends the
 * wait. One that has needed a repair, or has sent what may be a first chunk, gets the longer time.
 */
const END_WAIT_MS = 250;
const LONG_WAIT_MS = 3000;

/** Makes one stream of a remote agent what a correct agent would have sent. */
export class StreamRepair {
  readonly #artifacts: SentArtifacts;
  #ids: TaskIds | undefined;
  /** The Messages so far of a stream that has no task, as one. */
  #reply: Message | undefined;
  #replyText = '';
  #replyChunks = 0;
  /** The latest Message that was made by joining, whose parts may be added to in place. */
  #joined: Message | undefined;
  #replySize = 0;
  /** The artifact that the Messages of a task's stream become. */
  #answerId: string | undefined;
  /** The status that ends the stream, held until it is known that nothing follows. */
  #ending: StreamResponse | undefined;
  /** A first Task that has finished, held like the status that ends a stream. */
  #finishedTask: Task | undefined;
  /** What a Message said after the answer, for that status. */
  #remark: Message | undefined;
  #state: TaskState | undefined;
  #endsOnMessage = false;
  #hasContent = false;
  #hasText = false;
  #wasRepaired = false;
  #isStopped = false;
  #timer: Timer | undefined;
  #stopSource: (() => void) | undefined;

  constructor(
    private readonly call: OperationCall<StreamOperation>,
    private readonly maxBytes: number,
  ) {
    this.#artifacts = new SentArtifacts(this.#report);
    this.#artifacts.knowsAll = call.operation === 'sendStreamingMessage' && !call.request.message.taskId;
  }

  /** `source` makes the stream, and `next` answers any other call that is needed. */
  async run(source: Handler, next: Next): Promise<void> {
    const { call } = this;
    const onReply = (reply: Reply) => {
      this.#stopSource = reply.stop;
      call.onReply?.(reply);
    };
    try {
      await source({ ...call, onEvent: this.#take, onReply, onRepair: this.#report });
    } catch (error) {
      // The agent has said how the task ended, so a failure after that loses nothing that is known of.
      if (!this.#ending || call.signal?.aborted || hasCode(error, 'INVALID_AGENT_RESPONSE'))
        throw hasCode(error, 'INVALID_AGENT_RESPONSE') ? errorWithTaskId(error, this.#ids?.taskId) : error;
    } finally {
      clearTimeout(this.#timer);
    }
    if (!this.#isStopped) await this.#finish(next);
  }

  readonly #report = (repair: Repair): void => {
    this.#wasRepaired = true;
    this.call.onRepair?.(repair);
  };

  readonly #take: Listener<StreamResponse> = (event) => {
    if (this.#isStopped) return 'stop';
    const { artifactUpdate, statusUpdate, task, message } = event;
    const finished = this.#finishedTask;
    // 0.3 marks the end with a status, even after a finished Task.
    if (finished && statusUpdate?.status.state === finished.status.state) {
      this.#finishedTask = hasAnswer(finished) ? undefined : finished;
      if (!this.#finishedTask) this.#emit({ task: finished });
    } else if (this.#ending) {
      this.#report('after-final');
      if (finished) this.#showAsWorking(finished);
    }
    let flow: Flow;
    if (artifactUpdate) flow = this.#takeChunk(event, this.#identify(artifactUpdate));
    else if (statusUpdate) flow = this.#takeStatus(event, this.#identify(statusUpdate));
    else if (task) flow = this.#ids ? this.#takeLaterTask(task) : this.#takeFirstTask(event, task);
    else if (message) flow = this.#ids ? this.#takeMessage(message, this.#ids) : this.#holdReply(message);
    else flow = this.#emit(event);
    this.#endsOnMessage = message !== undefined;
    if (this.#ending || this.#timer) this.#restartTimer();
    return flow;
  };

  /** Learns the task's ids from an update, or gives it those that it left out. */
  #identify<Update extends TaskIds>(update: Update): Update {
    if (!this.#ids) {
      if (update.taskId === MISSING_TASK_ID)
        throw new A2aError('INVALID_AGENT_RESPONSE', "The agent's answer is not valid A2A: an update names no task");
      this.#beginTask({ taskId: update.taskId, contextId: update.contextId });
    } else if (update.taskId === MISSING_TASK_ID) {
      update.taskId = this.#ids.taskId;
    }
    update.contextId ||= this.#ids?.contextId ?? '';
    return update;
  }

  /** Messages that came before the task turn out to have been its first chunks. */
  #beginTask(ids: TaskIds): void {
    const reply = this.#reply;
    this.#ids = ids;
    this.#reply = undefined;
    if (reply && this.#finishedTask) this.#showAsWorking(this.#finishedTask);
    if (reply) this.#takeMessage(reply, ids);
  }

  /** More is coming, and clients stop at a task that looks finished. */
  #showAsWorking(task: Task): void {
    this.#finishedTask = undefined;
    this.#emit({ task: { ...task, status: { state: 'TASK_STATE_WORKING' } } });
  }

  #takeChunk(event: StreamResponse, given: TaskArtifactUpdateEvent): Flow {
    const { artifactId, parts } = given.artifact;
    // With no id it cannot name an artifact to replace, so it is the next chunk, unless it has all those before.
    if (!artifactId && !given.append && this.#hasContent && !this.#artifacts.isRepeatedBy('', parts, 1)) {
      this.#report('spelling');
      given.append = true;
    }
    this.#hasContent ||= hasContent(parts);
    this.#hasText ||= hasText(parts);
    const artifact = given.append ? given.artifact : this.#asAnswer(given.artifact);
    const artifactUpdate = this.#artifacts.admit(artifact === given.artifact ? given : { ...given, artifact });
    return this.#emit(artifactUpdate === given ? event : { ...event, artifactUpdate });
  }

  #takeStatus(event: StreamResponse, update: TaskStatusUpdateEvent & MarkedLast): Flow {
    const { state } = update.status;
    const held = this.#ending?.statusUpdate;
    if (held && isTerminal(held.status.state)) {
      // A finished task can only have its last words added, or turn out to have failed.
      const message = update.status.message ?? held.status.message;
      const status = isTerminal(state)
        ? { ...held.status, ...(isUnsuccessful(state) && { state }), ...(message && { message }) }
        : held.status;
      const metadata = mergeFields(held.metadata, update.metadata);
      this.#ending = { statusUpdate: { ...held, status, ...(metadata && { metadata }) } };
      return undefined;
    }
    if (held?.status.state !== state) this.#releasePause();
    this.#state = state;
    if (!endsStream(state) && update[LAST_EVENT] !== true) return this.#emit(event);
    const message = update.status.message ?? held?.status.message;
    this.#ending =
      message === update.status.message
        ? event
        : { statusUpdate: { ...update, status: { ...update.status, message } } };
    return undefined;
  }

  #takeFirstTask(event: StreamResponse, given: Task): Flow {
    const { call } = this;
    const isSend = call.operation === 'sendStreamingMessage';
    // A follow-up's first Task may be as the last turn left it.
    const isStale = isSend && call.request.message.taskId !== undefined && !isTerminal(given.status.state);
    const task = isStale ? given : withAnswerFromHistory(given, false, call);
    const isHeld = isSend && isTerminal(task.status.state);
    this.#artifacts.begin(task, isStale);
    this.#state = task.status.state;
    this.#hasContent = !isStale && task.artifacts?.some(({ parts }) => hasContent(parts)) === true;
    this.#hasText = !isStale && task.artifacts?.some(({ parts }) => hasText(parts)) === true;
    if (isHeld) [this.#finishedTask, this.#ending] = [task, { statusUpdate: toStatusUpdate(task) }];
    const flow = isHeld ? undefined : this.#emit(task === given ? event : { ...event, task });
    this.#beginTask({ taskId: task.id, contextId: task.contextId ?? '' });
    return flow;
  }

  /** Clients fail on a second Task, or read its text twice, so only what is new in it goes on. */
  #takeLaterTask(given: Task): Flow {
    this.#report('repeated-task');
    if (given.history?.length) this.call.onLoss?.('repeated-task');
    const { state } = given.status;
    const isAnswered = this.#hasText && state === 'TASK_STATE_COMPLETED';
    const last = given.history?.at(-1);
    // The history's copy of an answer that came as Messages may have more of it.
    if (last && this.#answerId && isAnswered && this.#artifacts.isRepeatedBy(this.#answerId, last.parts, 1))
      this.#catchUp({ ...given, artifacts: [{ artifactId: this.#answerId, parts: last.parts }] });
    const task = isAnswered ? given : withAnswerFromHistory(given, false, this.call);
    const flow = this.#catchUp(task);
    const statusUpdate = { ...toStatusUpdate(task), ...(task.metadata && { metadata: task.metadata }) };
    const isNews = state !== this.#state || task.status.message || task.metadata || endsStream(state);
    return (isNews ? this.#takeStatus({ statusUpdate }, statusUpdate) : undefined) ?? flow;
  }

  /** An answer that came as Messages may come again under the agent's own id for it. */
  #asAnswer(artifact: Artifact): Artifact {
    const artifactId = this.#answerId;
    return artifactId && this.#artifacts.isRepeatedBy(artifactId, artifact.parts, 1)
      ? { ...artifact, artifactId }
      : artifact;
  }

  #catchUp(task: Task): Flow {
    const artifacts = task.artifacts?.map((artifact) => this.#asAnswer(artifact));
    let flow: Flow;
    for (const event of this.#artifacts.catchUp({ ...task, artifacts }, isSettled(task.status.state))) {
      this.#hasContent = true;
      flow = this.#emit(event);
    }
    return flow;
  }

  /** In a task's stream, Messages are chunks of its answer. */
  #takeMessage(message: Message, { taskId, contextId }: TaskIds): Flow {
    const { parts, metadata } = message;
    this.#report('message-chunks');
    if (message.role === 'ROLE_USER' || !hasContent(parts)) return undefined;
    if (isAgnoReasoning(message))
      return this.#emit({ statusUpdate: { taskId, contextId, status: { state: 'TASK_STATE_WORKING', message } } });
    if (this.#hasText && !this.#answerId) {
      // The answer has come as an artifact, so this is a repeat of it, or a closing remark.
      if (!this.#artifacts.isWholeText(undefined, parts) || !parts.every(({ text }) => text !== undefined))
        this.#remark = this.#join(this.#remark, message);
      return undefined;
    }
    // Two chunks may be alike, but a chunk that is all of several before it is the whole answer again.
    const append = this.#answerId !== undefined && !this.#artifacts.isRepeatedBy(this.#answerId, parts, 2);
    const artifact = this.#answerId
      ? { artifactId: this.#answerId, parts }
      : { artifactId: answerIdFor(message), name: 'answer', parts };
    this.#answerId = artifact.artifactId;
    const artifactUpdate = { taskId, contextId, artifact, append, ...(metadata && { metadata }) };
    return this.#takeChunk({ artifactUpdate }, artifactUpdate);
  }

  /** Clients stop at the first Message of a stream that has no task, so all of them must go as one. */
  #holdReply(message: Message): undefined {
    if (this.#reply || !hasContent(message.parts)) this.#report('message-chunks');
    if (this.#reply?.role === 'ROLE_USER') this.#reply = undefined;
    const text = textOf(message, '');
    const before = this.#reply ? this.#replyText : '';
    const isWholeAgain = this.#replyChunks > 1 && before !== '' && text.startsWith(before);
    this.#replyText = isWholeAgain ? text : before + text;
    this.#reply = this.#join(isWholeAgain ? undefined : this.#reply, message);
    if (hasContent(message.parts)) this.#replyChunks++;
    this.#restartTimer();
  }

  #join(earlier: Message | undefined, message: Message): Message {
    const size = sizeOfParts(message.parts);
    this.#replySize += size;
    if (!earlier) return message;
    this.call.incoming?.reservation.grow(size);
    if (this.#replySize > this.maxBytes) throw answerTooLarge(this.maxBytes);
    const metadata = mergeFields(earlier.metadata, message.metadata);
    const parts = appendParts(earlier === this.#joined ? earlier.parts : plainParts(earlier), plainParts(message));
    this.#joined = { ...earlier, parts, ...(metadata && { metadata }) };
    return this.#joined;
  }

  #restartTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // Once Messages have shown themselves to be chunks, only the stream's close ends them.
    if (!this.#ending && (!this.#reply || this.#wasRepaired)) return;
    const waitMs = this.#ending && !this.#wasRepaired ? END_WAIT_MS : LONG_WAIT_MS;
    this.#timer = setTimeout(this.#stopWaiting, waitMs);
  }

  readonly #stopWaiting = (): void => {
    this.#timer = undefined;
    const held: (TaskStatusUpdateEvent & MarkedLast) | undefined = this.#ending?.statusUpdate;
    // A 1.0 agent may keep a paused task's stream open for its next turn.
    const mayGoOn = held && !isTerminal(held.status.state) && held[LAST_EVENT] !== true;
    if (mayGoOn) this.#releasePause();
    if (!mayGoOn || this.#isStopped) this.#stopSource?.();
  };

  #releasePause(): void {
    const pause = this.#ending;
    this.#ending = undefined;
    if (pause) this.#emit(this.#withMessage(pause, undefined));
  }

  async #finish(next: Next): Promise<void> {
    if (this.#reply) return void this.#emit({ message: this.#reply });
    // An agent that closes its stream on a Message has given its answer, whatever it last said of the task.
    if (!this.#ending && this.#ids && this.#endsOnMessage && !(this.#state && isSettled(this.#state)))
      this.#ending = { statusUpdate: makeStatusUpdate(this.#ids, 'TASK_STATE_COMPLETED') };
    const ending = this.#ending;
    if (!ending?.statusUpdate) return;

    const { taskId, status } = ending.statusUpdate;
    if (status.state === 'TASK_STATE_UNSPECIFIED') throw stateUnknown(taskId);
    const isEmpty = status.state === 'TASK_STATE_COMPLETED' && !this.#hasContent && !hasContent(status.message?.parts);
    const fetched = isEmpty ? await fetchAnswer(this.call, taskId, next) : undefined;
    if (this.#finishedTask)
      return void this.#emit({ task: { ...(fetched ?? this.#finishedTask), status: fetched?.status ?? status } });
    if (fetched) this.#catchUp(fetched);
    const hasFailed = fetched && isUnsuccessful(fetched.status.state);
    const last = hasFailed ? { statusUpdate: { ...ending.statusUpdate, status: fetched.status } } : ending;
    this.#emit(this.#withMessage(last, fetched?.status.message));
  }

  #withMessage(ending: StreamResponse, fetched: Message | undefined): StreamResponse {
    const { statusUpdate } = ending;
    const message = this.#remark ?? fetched;
    this.#remark = undefined;
    if (!statusUpdate || !message || hasContent(statusUpdate.status.message?.parts)) return ending;
    return { statusUpdate: { ...statusUpdate, status: { ...statusUpdate.status, message } } };
  }

  #emit(event: StreamResponse): Flow {
    if (this.#isStopped) return 'stop';
    const flow = this.call.onEvent(event);
    this.#isStopped = flow === 'stop';
    return flow;
  }
}

/** Each chunk may have metadata of its own, and clients put a line break between the parts of a message. */
function plainParts({ parts }: Message): Part[] {
  return parts.map((part) => (part.text === undefined ? part : { text: part.text }));
}

export function stateUnknown(taskId: string): unknown {
  const message = "The agent's answer does not say what state the task is in, so it cannot be taken for a success";
  return errorWithTaskId(new A2aError('INVALID_AGENT_RESPONSE', message), taskId);
}
