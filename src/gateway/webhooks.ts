import { header } from '../bindings/headers.js';
import { A2aError, invalidField } from '../model/errors.js';
import { isLoopback } from '../model/hosts.js';
import { isObject } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import { TaskReducer } from '../model/reducer.js';
import type { TaskPushNotificationConfig } from '../model/requests.js';
import type { CallContext, HeaderMap } from '../model/service.js';
import { isTerminal, type StreamResponse, type Task } from '../model/task.js';
import { RELAY_PATH } from '../server/router.js';
import type { WebhookFilter } from '../server/webhooks/filter.js';
import { isWorthRetrying, type WebhookSender } from '../server/webhooks/sender.js';
import { parseJson, stringifyJson } from '../wire/json.js';
import { read } from '../wire/read/object.js';
import { requireVersion } from '../wire/versions.js';
import type { Seal } from './seal.js';
import type { Upstream } from './upstream.js';

/** All that a delivery needs. It travels sealed in the address that the agent holds, so the gateway keeps nothing. */
interface Registration {
  version: string;
  /** The caller's config, as its version writes it. */
  config: unknown;
  taskId?: string;
  tenant?: string;
  /** The caller's credentials, where a whole Task will have to be fetched. The agent has seen them already. */
  credentials?: Pick<CallContext, 'headers' | 'query'>;
}

export interface RelayParts {
  upstream: Upstream;
  seal: Seal;
  sender: WebhookSender;
  /** Where this agent is served: for everyone if that is known, and for this machine. */
  addresses(): { public?: string; local?: string };
  onLoss(loss: Loss): void;
  onDelivery(outcome: 'delivered' | 'dropped'): void;
}

/** Servers commonly refuse a longer request line. */
const MAX_ADDRESS_CHARS = 7500;
const RELAY_ADDRESS = new RegExp(`${RELAY_PATH}([\\w-]{60,})$`);

/** Stands between an agent and its callers' webhooks, so that each gets the dialect that it was registered in. */
export class WebhookRelay implements WebhookFilter {
  constructor(private readonly parts: RelayParts) {}

  /** The address to give the agent, or nothing if it could reach none. A caller's `Host` must never decide this. */
  baseFor(agentUrl: string): string | undefined {
    const addresses = this.parts.addresses();
    if (isLoopback(new URL(agentUrl).hostname)) return addresses.public ?? addresses.local;
    return addresses.public && !isLoopback(new URL(addresses.public).hostname) ? addresses.public : undefined;
  }

  async admit(
    given: TaskPushNotificationConfig,
    context: CallContext,
    path: string,
  ): Promise<TaskPushNotificationConfig> {
    const { upstream, seal, sender } = this.parts;
    const { discovery, remote, forward } = upstream.current ?? (await upstream.fresh(context.incoming?.headers));
    const base = this.baseFor(remote.wires.pick().url);
    if (!discovery.card.capabilities.pushNotifications)
      throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', 'The agent does not support push notifications');
    if (!base)
      throw new A2aError(
        'PUSH_NOTIFICATION_NOT_SUPPORTED',
        'The agent has no address at which it could reach this gateway with a notification. The gateway needs --public-url',
      );
    await sender.check(given, path);

    const version = requireVersion(context.incoming?.version ?? '');
    const { id, taskId, tenant } = given;
    const { headers, query } = forward(context);
    const registration: Registration = {
      version: version.id,
      config: version.jsonRpc.codec.writers.pushConfig(given, {}),
      taskId,
      tenant,
    };
    const addressOf = (sealed: string) => base + RELAY_PATH + sealed;
    const withCredentials = version.webhookGetsTask
      ? seal.close(stringifyJson({ ...registration, credentials: { headers, query } }))
      : undefined;
    const sealed =
      withCredentials && addressOf(withCredentials).length <= MAX_ADDRESS_CHARS
        ? withCredentials
        : seal.close(stringifyJson(registration));
    if (addressOf(sealed).length > MAX_ADDRESS_CHARS)
      throw invalidField(`${path}url`, 'is too long, with its token and credentials, to be relayed');
    // The relay keeps the whole list of schemes, so that is no loss.
    if (context.incoming)
      context.incoming.untranslatable = context.incoming.untranslatable.filter((loss) => loss !== 'push-auth-schemes');
    return { tenant, taskId, id, url: addressOf(sealed), token: seal.tokenFor(sealed) };
  }

  /** The caller's own config in place of the relay's. One that this gateway cannot open is not shown. */
  show(held: TaskPushNotificationConfig, context: CallContext): TaskPushNotificationConfig | undefined {
    const sealed = RELAY_ADDRESS.exec(held.url)?.[1];
    if (!sealed) return held;
    const registration = this.#open(sealed);
    return (
      registration && {
        ...configOf(registration, registration.version === context.incoming?.version),
        id: held.id,
        taskId: held.taskId,
      }
    );
  }

  /** Takes a notification from the agent. The status tells the agent how the delivery went. */
  readonly deliver = async (sealed: string, headers: HeaderMap, readJson: () => Promise<unknown>): Promise<number> => {
    const token = header(headers, 'x-a2a-notification-token') ?? header(headers, 'a2a-notification-token') ?? '';
    const registration = this.parts.seal.isTokenFor(sealed, token) ? this.#open(sealed) : undefined;
    if (!registration) throw new A2aError('PERMISSION_DENIED', 'The relay address or its token is wrong');

    const { webhookGetsTask, jsonRpc } = requireVersion(registration.version);
    const json = await readJson();
    const isOwnDialect = isObject(json) && 'kind' in json === webhookGetsTask;
    const event = read(
      jsonRpc.codec.readers.event,
      json,
      { fromAgent: true, keepUnknown: isOwnDialect, onLoss: this.parts.onLoss },
      'the body',
    );
    const taskId = event.task?.id ?? (event.statusUpdate ?? event.artifactUpdate ?? event.message)?.taskId;
    if (taskId !== undefined && taskId !== (registration.taskId ?? taskId))
      throw new A2aError('PERMISSION_DENIED', 'This relay address is for another task');
    // A direct reply has no task, and so means nothing to a webhook that gets tasks.
    if (webhookGetsTask && taskId === undefined) return 200;

    const payload =
      webhookGetsTask && !event.task ? { task: await this.#wholeTask(taskId as string, event, registration) } : event;
    const delivery = await this.parts.sender.post(
      configOf(registration, false),
      jsonRpc.codec.writers.event(payload, {}),
    );
    this.parts.onDelivery(delivery.ok ? 'delivered' : 'dropped');
    return delivery.ok
      ? 200
      : isWorthRetrying(delivery) || (delivery.status ?? 0) < 400
        ? 502
        : (delivery.status as number);
  };

  async #wholeTask(id: string, event: StreamResponse, { credentials, tenant }: Registration): Promise<Task> {
    const { statusUpdate, artifactUpdate, message } = event;
    try {
      const { remote } = this.parts.upstream.current ?? (await this.parts.upstream.fresh(credentials?.headers));
      const task = await remote.unary('getTask', { id, tenant }, credentials ?? {});
      // Some agents post an event before they have saved it.
      const isAhead =
        isTerminal(task.status.state) ||
        Date.parse(task.status.timestamp ?? '') >= Date.parse(statusUpdate?.status.timestamp ?? '');
      return statusUpdate && !isAhead ? { ...task, status: statusUpdate.status } : task;
    } catch {
      this.parts.onLoss('webhook-task');
      const reducer = new TaskReducer({
        id,
        contextId: (statusUpdate ?? artifactUpdate ?? message)?.contextId,
        status: { state: 'TASK_STATE_WORKING' },
      });
      reducer.apply(event);
      return reducer.task;
    }
  }

  #open(sealed: string): Registration | undefined {
    const text = this.parts.seal.open(sealed);
    return text === undefined ? undefined : (parseJson(text) as Registration);
  }
}

function configOf({ version, config }: Registration, keepUnknown: boolean): TaskPushNotificationConfig {
  return read(requireVersion(version).jsonRpc.codec.readers.pushConfig, config, { keepUnknown });
}
