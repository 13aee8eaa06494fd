import type { Agent } from '../model/agent.js';
import type { Handler, Interceptor, OperationCall } from '../model/call.js';
import { methodNotFound } from '../model/call.js';
import type { Authenticate } from '../model/caller.js';
import { A2aError, nothingToSubscribeTo, taskNotFound } from '../model/errors.js';
import { noteWritten } from '../model/json/written.js';
import type { Task } from '../model/task.js';
import { isTerminal } from '../model/task.js';
import { Ownership } from '../pipeline/ownership.js';
import type { ServedAgent, ServerSettings } from '../server/index.js';
import { AgentReporter } from '../server/index.js';
import { withStoreErrors } from '../stores/errors.js';
import { scopesOf, toStoreKey } from '../stores/keys.js';
import { type Candidate, listPage, queryOf } from '../stores/listing.js';
import { checkRetainMs, Retention } from '../stores/retention.js';
import type { TaskStore, TaskSummary } from '../stores/store.js';
import { ActiveTasks } from './active-tasks.js';
import { HostedCard } from './card.js';
import { InputRules } from './input-rules.js';
import { forAnswer, loadRecord, readRecord, recordOf, reserveIn } from './loading.js';
import { MessageHandler, untilStreamEnds } from './messages.js';
import { canOutliveRequest } from './request-lifetime.js';
import { Sweeper } from './sweeper.js';
import { TaskLimits } from './task-limits.js';
import { TaskWriter } from './task-writer.js';
import { WebhookDispatcher } from './webhooks/dispatcher.js';
import { WebhookRegistry } from './webhooks/registry.js';

export interface RuntimeOptions {
  store: TaskStore;
  retainMs: number | undefined;
  /** Names the agent in the store. Default: the card's name. */
  id: string | undefined;
  /** The path that the agent is served under. */
  path: string;
  authenticate: Authenticate | undefined;
}

export interface Runtime extends ServedAgent {
  close(deadline: number): Promise<void>;
  /** Resolves once the store is open and what a crash left behind is dealt with. */
  ready: Promise<void>;
}

const TASK_ID = /^[\da-f-]{36}$/;

/** Implements A2A's eleven operations on top of an agent's `run`. */
export function createRuntime(agent: Agent, options: RuntimeOptions, settings: ServerSettings): Runtime {
  if (typeof agent?.run !== 'function' || typeof agent.card?.name !== 'string' || agent.card.name === '') {
    throw new TypeError('An agent must be an object with a run function and a card that has a name');
  }
  const { authenticate, retainMs } = options;
  checkRetainMs(retainMs);
  const { log, platform, webhookSender, budget } = settings;
  const id = toStoreKey(options.id ?? agent.card.name);
  const card = new HostedCard(agent, { authenticate, canPush: webhookSender.canPost, log });
  const rules = new InputRules(card.card);
  const store = withStoreErrors(options.store, log);
  const reporter = new AgentReporter(options.path, settings);
  const dispatcher = new WebhookDispatcher(store, webhookSender, reporter, platform);
  const tasks = new ActiveTasks(id, store, reporter, platform, dispatcher);
  const writer = new TaskWriter(tasks, reporter);
  const retention = retainMs === undefined ? undefined : new Retention(store, id, retainMs);
  const sweeper = new Sweeper(tasks, writer, dispatcher, budget, retention);
  const scopes = scopesOf(id, platform.hashLongText);
  const scopeOf = ({ caller, request }: OperationCall) => scopes(caller, request.tenant);
  const ownership = new Ownership(async (taskId, call) => {
    if (!TASK_ID.test(taskId)) return undefined;
    let stored = await store.peek(taskId);
    const begun = !stored && call.operation === 'cancelTask' && tasks.begunBy(taskId, scopeOf(call));
    if (begun) stored = await store.peek(begun);
    return stored?.scope === scopeOf(call) && !stored.isReply ? stored : undefined;
  });
  const webhooks = new WebhookRegistry(tasks, ownership);
  const limits = new TaskLimits(settings.limits, budget);
  const messages = new MessageHandler(agent, rules, limits, tasks, ownership, scopeOf, webhooks);

  async function load(summary: TaskSummary, call: OperationCall, historyLength?: number) {
    const record = await loadRecord(store, summary, forAnswer(historyLength), reserveIn(call.incoming?.reservation));
    if (!record) throw taskNotFound();
    return record;
  }

  async function getTask(call: OperationCall<'getTask'>): Promise<Task> {
    const { task, snapshot } = await load(
      await ownership.load(call.request.id, call),
      call,
      call.request.historyLength,
    );
    return noteWritten(task, snapshot);
  }

  function listTasks(call: OperationCall<'listTasks'>) {
    const { request } = call;
    const selection = forAnswer(request.historyLength, request.includeArtifacts === true);
    async function find(taskId: string): Promise<Candidate | undefined> {
      const summary = await store.peek(taskId);
      if (!summary) return undefined;
      if (summary.snapshot) return { bytes: summary.snapshot.length, bytesRead: 0, read: () => recordOf(summary).task };
      const read = async () => (await readRecord(store, taskId, selection))?.task;
      return { bytes: await store.measure(taskId, selection), bytesRead: 0, read };
    }
    return listPage(store, queryOf(request, scopeOf(call)), request, call.incoming?.reservation, find);
  }

  async function cancelTask(call: OperationCall<'cancelTask'>): Promise<Task> {
    const task = await writer.cancel(await ownership.load(call.request.id, call), call);
    if (!task) throw new A2aError('TASK_NOT_CANCELABLE', 'The task has already finished');
    return task;
  }

  async function subscribeToTask(call: OperationCall<'subscribeToTask'>): Promise<void> {
    const summary = await ownership.load(call.request.id, call);
    if (isTerminal(summary.state)) throw nothingToSubscribeTo();
    const { task, count } = await load(summary, call);
    if (isTerminal(task.status.state)) throw nothingToSubscribeTo();
    if (call.onEvent({ task }) === 'stop') return;
    // The stream may stay open for long, and no longer has the task.
    call.incoming?.reservation.hold(0);
    return tasks.follow(task.id, count, untilStreamEnds(call.onEvent), call.signal);
  }

  const admit: Interceptor = (call, next) => {
    if (call.operation !== 'extensionMethod') rules.requireCapability(call.operation);
    if (platform.endsWithRequest) sweeper.sweepIfDue(call.incoming?.waitUntil);
    return next(call);
  };

  const handler: Handler = (call) => {
    if (call.operation === 'extensionMethod') throw methodNotFound(call.request);
    switch (call.operation) {
      case 'sendMessage':
        return messages.send(call);
      case 'sendStreamingMessage':
        return messages.stream(call);
      case 'getTask':
        return getTask(call);
      case 'listTasks':
        return listTasks(call);
      case 'cancelTask':
        return cancelTask(call);
      case 'subscribeToTask':
        return subscribeToTask(call);
      case 'createTaskPushNotificationConfig':
        return webhooks.create(call);
      case 'getTaskPushNotificationConfig':
        return webhooks.get(call);
      case 'listTaskPushNotificationConfigs':
        return webhooks.list(call);
      case 'deleteTaskPushNotificationConfig':
        return webhooks.delete(call);
      case 'getExtendedAgentCard':
        return card.extendedFor(call.caller);
    }
  };

  const ready = platform.endsWithRequest
    ? Promise.resolve()
    : sweeper.sweep().catch((error: Error) => Promise.reject(error.cause ?? error));
  // A server that is mounted rather than started has nobody waiting on this. Its calls report the failure.
  ready.catch(() => {});
  return {
    handler,
    admit,
    ownership,
    ready,
    authenticate,
    takesRaw: true,
    reportsTasks: true,
    exactNumbers: agent.exactNumbers,
    card: async () => ({ card: await card.current() }),
    securityRequirements: () => card.card.securityRequirements,
    tellsCallerApart: ({ caller }) => caller !== undefined,
    // The store has a column for each webhook's version, so its config is kept as it is.
    webhooks: {
      requireSupport(call) {
        rules.requireCapability('createTaskPushNotificationConfig');
        if (!canOutliveRequest(platform, call))
          throw new A2aError(
            'PUSH_NOTIFICATION_NOT_SUPPORTED',
            'This server stops once it has answered, so it cannot post to a webhook. It needs waitUntil',
          );
      },
    },
    isReady: store.canWrite,
    describe: () => ({ name: card.card.name, failedTasks: tasks.failed }),
    usage: { id: `hosted ${id}`, store: store.usage },
    finishTasks: (deadline) => tasks.finish(deadline),
    async close(deadline) {
      await tasks.close(deadline);
      sweeper.stop();
    },
  };
}
