import type { Agent } from '../model/agent.js';
import { A2aError, nothingToSubscribeTo } from '../model/errors.js';
import { EventStream } from '../model/event-stream.js';
import { consoleLogger, type Logger } from '../model/log.js';
import type { SubscribeToTaskRequest } from '../model/requests.js';
import type { A2aService, CallContext } from '../model/service.js';
import { isTerminal, trimHistory } from '../model/task.js';
import type { WebhookOutcome } from '../server/admin/metrics.js';
import { type Authenticate, enforcing } from '../server/authentication.js';
import type { ServedAgent } from '../server/served-agent.js';
import { WebhookSender } from '../server/webhooks/sender.js';
import { HostedCard } from './card.js';
import { confinedToContext, listTasks } from './listing.js';
import { Ownership } from './ownership.js';
import { keyOf } from './records.js';
import { Sending, untilStreamEnds } from './sending.js';
import { guarded } from './stores/guarded.js';
import type { TaskStore } from './stores/store.js';
import { Tasks } from './tasks.js';
import { Courier } from './webhooks/courier.js';
import { WebhookRegistry } from './webhooks/registry.js';

export interface RuntimeOptions {
  store: TaskStore;
  /** Names the agent in the store, so that agents can share one. Default: the card's name. */
  id?: string;
  authenticate?: Authenticate;
  /** Hosts that webhooks may be on although they are loopback, private or link-local. */
  allowWebhookHosts?: readonly string[];
  log?: Logger;
}

export interface Runtime extends ServedAgent {
  close(deadline: number): Promise<void>;
  /** Resolves once the store is open and what a crash left behind is dealt with. */
  ready: Promise<void>;
}

/** Makes the eleven operations of an agent's `run`. */
export function createRuntime(
  agent: Agent,
  options: RuntimeOptions,
  onDelivery: (outcome: WebhookOutcome) => void,
): Runtime {
  if (typeof agent?.run !== 'function' || typeof agent.card?.name !== 'string' || agent.card.name === '') {
    throw new TypeError('An agent must be an object with a run function and a card that has a name');
  }
  const { authenticate, log = consoleLogger } = options;
  const id = keyOf(options.id ?? agent.card.name);
  const card = new HostedCard(agent, authenticate, log);
  const store = guarded(options.store, log);
  const sender = new WebhookSender(options.allowWebhookHosts);
  const tasks = new Tasks(id, store, log, new Courier(store, sender, log, onDelivery));
  const ownership = new Ownership(id, store);
  const webhooks = new WebhookRegistry(card, tasks, ownership, sender);
  const sending = new Sending(agent, card, tasks, ownership, webhooks);
  const load = (request: SubscribeToTaskRequest, context: CallContext) =>
    ownership.load(request.id, ownership.scopeOf(request, context));

  const service: A2aService = {
    sendMessage: (request, context) => sending.send(request, context),
    sendStreamingMessage: (request, context) =>
      new EventStream(async (emit, signal) => {
        card.require('sendStreamingMessage');
        return sending.stream(request, context, emit, signal);
      }, context.signal),
    getTask: async (request, context) => trimHistory((await load(request, context)).task, request.historyLength),
    listTasks: (request, context) =>
      listTasks(store, context.caller ? request : confinedToContext(request), ownership.scopeOf(request, context)),
    async cancelTask(request, context) {
      const record = await load(request, context);
      if (!(await tasks.interrupt(record, 'TASK_STATE_CANCELED')))
        throw new A2aError('TASK_NOT_CANCELABLE', 'The task has already finished');
      return (await load(request, context)).task;
    },
    subscribeToTask: (request, context) =>
      new EventStream(async (emit, signal) => {
        card.require('subscribeToTask');
        const { task, count } = await load(request, context);
        if (isTerminal(task.status.state)) throw nothingToSubscribeTo();
        return emit({ task }) === 'stop' ? undefined : tasks.follow(task.id, count, untilStreamEnds(emit), signal);
      }, context.signal),
    createTaskPushNotificationConfig: (config, context) => webhooks.create(config, context),
    getTaskPushNotificationConfig: (request, context) => webhooks.get(request, context),
    listTaskPushNotificationConfigs: (request, context) => webhooks.list(request, context),
    deleteTaskPushNotificationConfig: (request, context) => webhooks.delete(request, context),
    async getExtendedAgentCard(_request, { caller }) {
      card.require('getExtendedAgentCard');
      return card.extendedFor(caller);
    },
  };

  const identify = authenticate && enforcing(authenticate, log);
  const ready = tasks.sweep().catch((error: Error) => Promise.reject(error.cause ?? error));
  // A server that is mounted rather than started has nobody waiting on this. Its calls report the failure.
  ready.catch(() => {});
  return {
    service,
    ready,
    exactNumbers: agent.exactNumbers,
    card: async () => ({ card: await card.current() }),
    authenticate: identify && (async (request) => card.authorize(await identify(request))),
    isReady: () =>
      store.findByMessage('').then(
        () => true,
        () => false,
      ),
    close: (deadline) => tasks.close(deadline),
  };
}
