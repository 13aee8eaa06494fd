import type { Agent } from '../model/agent.js';
import type { OperationCall, SendCall } from '../model/call.js';
import { A2aError, taskNotFound } from '../model/errors.js';
import type { Listener } from '../model/event-stream.js';
import { withTaskIds } from '../model/events.js';
import { canonicalJson } from '../model/json/canonical.js';
import { noteWritten } from '../model/json/written.js';
import { copyJson } from '../model/json.js';
import {
  endsStream,
  isPaused,
  isSettled,
  isTerminal,
  type Message,
  type SendMessageResponse,
  type StreamResponse,
  type Task,
  type TaskStatus,
} from '../model/task.js';
import { contextMismatch } from '../pipeline/message-rules.js';
import type { Ownership } from '../pipeline/ownership.js';
import type { Selection, TaskSummary } from '../stores/store.js';
import type { ActiveTasks } from './active-tasks.js';
import type { InputRules } from './input-rules.js';
import { type Admit, forAnswer, HEAD_ONLY, loadRecord, reserveIn } from './loading.js';
import type { TaskRecord } from './records.js';
import { canOutliveRequest } from './request-lifetime.js';
import type { NumberedListener } from './subscriber.js';
import { sizeOfMessage, type TaskLimits } from './task-limits.js';
import { Turn } from './turn.js';
import { TurnContext } from './turn-context.js';
import type { WebhookRegistry } from './webhooks/registry.js';

/** A turn that is ready to run, or the id of the task that the same message has already begun. */
type Accepted = { turn: Turn; run(): void } | { turn?: undefined; retried: string };

/** Takes messages: checks them, finds or makes their task, runs the agent, and answers as the sender asked. */
export class MessageHandler {
  constructor(
    private readonly agent: Agent,
    private readonly rules: InputRules,
    private readonly limits: TaskLimits,
    private readonly tasks: ActiveTasks,
    private readonly ownership: Ownership<TaskSummary>,
    private readonly scopeOf: (call: OperationCall) => string,
    private readonly webhooks: WebhookRegistry,
  ) {}

  async send(call: SendCall): Promise<SendMessageResponse> {
    const { request, signal } = call;
    // A task that nothing would keep running after the answer is waited for instead.
    const returnImmediately = request.configuration?.returnImmediately && canOutliveRequest(this.tasks.platform, call);
    const accepted = await this.#accept(call);
    const { turn } = accepted;
    if (!turn) {
      const { task, count } = await this.#load(accepted.retried, call, HEAD_ONLY);
      if (!returnImmediately && !isSettled(task.status.state))
        await this.tasks.follow(task.id, count, untilSettled, signal);
      return answerFrom(await this.#load(task.id, call));
    }

    turn.senderWaits = !returnImmediately;
    // A follow-up is saved before it runs, so its task can be given at once.
    const isKnown = returnImmediately && request.message.taskId !== undefined;
    let heard: TaskStatus | undefined;
    const listener: NumberedListener = (event, number) => {
      if (returnImmediately && !turn.reply) return 'stop';
      heard = event.statusUpdate?.status;
      return untilSettled(event, number);
    };
    const following = isKnown ? undefined : this.#followTurn(turn, listener, signal);
    accepted.run();
    await following;
    if (turn.reply) return { message: turn.reply };
    if (turn.journal.saved === turn.lastEvent) return { task: noteWritten(turn.task, turn.journal.snapshot) };
    const record = await this.#load(turn.ids.taskId, call);
    // An agent that asked for credentials may have gone on already. A sender that waits is never told "working".
    if (heard && !isSettled(record.task.status.state)) record.task.status = heard;
    return answerFrom(record);
  }

  async stream(call: OperationCall<'sendStreamingMessage'>): Promise<void> {
    const { request, signal, onEvent: emit } = call;
    const accepted = await this.#accept(call);
    const { turn } = accepted;
    if (!turn) {
      const held = call.incoming?.reservation.held ?? 0;
      const record = await this.#load(accepted.retried, call);
      const { task, count } = record;
      const isOver = emit(answerFrom(record)) === 'stop' || isSettled(task.status.state);
      call.incoming?.reservation.hold(held);
      return isOver ? undefined : this.tasks.follow(task.id, count, untilStreamEnds(emit), signal);
    }

    let hasOpened = false;
    const open = () => {
      hasOpened = true;
      return emit({ task: turn.opening });
    };
    if (request.message.taskId && open() === 'stop') return accepted.run();
    const forward = untilStreamEnds(emit);
    const following = this.#followTurn(
      turn,
      (event, number) => {
        if (turn.reply) return number === turn.lastEvent ? 'stop' : undefined;
        if (!hasOpened && open() === 'stop') return 'stop';
        const flow = event.task ? undefined : forward(event, number);
        return number === turn.lastEvent ? 'stop' : flow;
      },
      signal,
    );
    accepted.run();
    await following;
    if (turn.reply) emit({ message: turn.reply });
  }

  #followTurn(turn: Turn, listener: NumberedListener, signal: AbortSignal | undefined): Promise<void> {
    return this.tasks.follow(turn.ids.taskId, turn.journal.saved, listener, signal, true);
  }

  async #accept(call: SendCall): Promise<Accepted> {
    const { message, configuration } = call.request;
    const extensions = this.rules.admitMessage(message, call.extensions);
    const scope = this.scopeOf(call);
    const push = configuration?.taskPushNotificationConfig;
    // The task keeps the message as it was written. The agent gets values, which it may change.
    const forAgent = copyJson(message);
    // Strangers may reuse an id, so a retry is known only by its caller or by the task that it names.
    const messageKey =
      call.caller || message.taskId ? this.tasks.platform.hashLongText(identityOf(scope, forAgent)) : undefined;

    const admit = message.taskId === undefined ? undefined : this.#admitEarlier(call, forAgent);

    for (;;) {
      const retriedId = messageKey && (await this.tasks.store.findByMessage(messageKey));
      if (retriedId) {
        call.onReply?.({ extensions });
        return { retried: retriedId };
      }

      const summary = message.taskId === undefined ? undefined : await this.ownership.load(message.taskId, call);
      // To refuse a message takes only the task's state and context.
      const isWaiting = summary && isPaused(summary.state);
      const earlier =
        summary && (await (isWaiting ? this.#load(summary, call, {}, admit) : this.#load(summary, call, HEAD_ONLY)));
      const refusal = earlier && whyNotContinue(earlier.task, message);
      // The task may have moved on just now because this very message arrived twice.
      if (refusal && messageKey && (await this.tasks.store.findByMessage(messageKey))) continue;
      if (refusal) throw refusal;
      if (earlier && !isWaiting) continue;

      this.tasks.requireRoom(call);
      const taskId = earlier?.task.id ?? crypto.randomUUID();
      const contextId = earlier?.task.contextId ?? message.contextId ?? crypto.randomUUID();
      const turn = new Turn(
        this.tasks,
        this.tasks.keysOf(taskId, scope, contextId),
        withTaskIds(message, { taskId, contextId }),
        earlier,
      );
      const webhook = push && (await this.webhooks.prepare(push, taskId, earlier?.count ?? 0, call));
      turn.journal.extras = { messageKey, webhook };
      turn.mayNotify ||= webhook !== undefined;
      if (messageKey && !(await turn.journal.claim())) continue;

      const runContext = new TurnContext(turn, call, forAgent, extensions, earlier?.task);
      this.tasks.begin(turn, call);
      call.onReply?.({ extensions });
      return { turn, run: () => turn.run(this.agent, runContext) };
    }
  }

  /** The task that a message continues must have room for it, and counts against the call as the message does. */
  #admitEarlier({ request, incoming }: SendCall, built: Message): Admit {
    const size = sizeOfMessage(request.message, built);
    const reserve = reserveIn(incoming?.reservation, incoming?.reservation.held);
    return (earlier) => {
      this.limits.requireRoom(earlier, size);
      reserve(earlier);
    };
  }

  async #load(
    task: string | TaskSummary,
    { request, incoming }: SendCall,
    selection: Selection = forAnswer(request.configuration?.historyLength),
    admit = reserveIn(incoming?.reservation),
  ): Promise<TaskRecord> {
    const record = await loadRecord(this.tasks.store, task, selection, admit);
    if (!record) throw taskNotFound();
    return record;
  }
}

const untilSettled: NumberedListener = ({ statusUpdate }) =>
  statusUpdate && isSettled(statusUpdate.status.state) ? 'stop' : undefined;

export function untilStreamEnds(emit: Listener<StreamResponse>): NumberedListener {
  return (event) => {
    const flow = emit(event);
    return event.statusUpdate && endsStream(event.statusUpdate.status.state) ? 'stop' : flow;
  };
}

function answerFrom({ task, isReply }: TaskRecord): SendMessageResponse {
  if (!isReply || !task.status.message) return { task };
  const { taskId: _, ...message } = task.status.message;
  return { message };
}

/** A key that recognises a retry of the message, whatever its protocol version and the order of its fields. */
function identityOf(scope: string, { messageId, taskId, contextId, parts, metadata = {} }: Message): string {
  return canonicalJson([scope, messageId, taskId ?? contextId, parts, metadata]);
}

function whyNotContinue({ contextId, status: { state } }: Task, message: Message): A2aError | undefined {
  const mismatch = contextMismatch(message, contextId);
  if (mismatch) return mismatch;
  if (isTerminal(state))
    return new A2aError(
      'UNSUPPORTED_OPERATION',
      'The task has finished, and takes no more messages. Send one with no taskId',
    );
  if (!isSettled(state))
    return new A2aError('UNSUPPORTED_OPERATION', 'The task is still running. It takes a message when it asks for one');
  return undefined;
}
