import type { Fields } from '../../model/json.js';
import type { SendMessageRequest, TaskPushNotificationConfig, TenantRequest } from '../../model/requests.js';
import type { Message, Part, TaskStatus } from '../../model/task.js';
import type { RequestShape, Shapes, Translation, Writer, Writers } from '../codec.js';
import { SIGNATURES } from '../codec.js';
import { withKept } from './carry.js';

export type Write<T> = (value: T, translation: Translation) => Fields;

/** Where the two shapes of 0.3 differ. */
export interface Style {
  part: Write<Part>;
  message(message: Message, parts: Fields[]): Fields;
  state(state: TaskStatus['state']): string;
  inlinePushField: string;
}

export function messageWriter(style: Style): Write<Message> {
  return (value, translation) =>
    withKept(style.message(value, value.parts?.map((part) => style.part(part, translation)) ?? []), value, translation);
}

/** The writers of requests that both shapes of 0.3 share. A field left `undefined` vanishes when it is serialised. */
export function sharedRequestWriters(style: Style) {
  const message = messageWriter(style);

  /** `blocking` and `acceptedOutputModes` are always written: SDKs disagree on the first, and 0.2 requires the second. */
  const sendMessageRequest: Write<SendMessageRequest> = (value, translation) => {
    const given = value.configuration ?? {};
    const push = given.taskPushNotificationConfig;
    const configuration: Fields = {
      acceptedOutputModes: given.acceptedOutputModes ?? [],
      blocking: given.returnImmediately !== true,
      historyLength: given.historyLength,
    };
    if (push) configuration[style.inlinePushField] = withKept(pushTarget(push, translation), push, translation);
    const json = {
      message: message(value.message, translation),
      configuration: withKept(configuration, given, translation),
      metadata: value.metadata,
    };
    return withKept(json, value, translation);
  };

  const listTasksRequest: Write<Shapes['listTasksRequest']> = (value, translation) => {
    const { tenant: _, ...filters } = value;
    return withKept({ ...filters, status: value.status && style.state(value.status) }, value, translation);
  };

  return { sendMessageRequest, listTasksRequest };
}

/** 0.3 has no tenants, so a request that names one loses it. */
export function withTenantLoss(writers: Writers<RequestShape>): Writers<RequestShape> {
  const reporting = Object.values(SIGNATURES).map(({ request: shape }) => {
    const write = writers[shape] as Writer<TenantRequest>;
    const report: Writer<TenantRequest> = (request, translation) => {
      if (request.tenant) translation.onLoss?.('tenant');
      return write(request, translation);
    };
    return [shape, report];
  });
  return { ...writers, ...Object.fromEntries(reporting) };
}

/** The part of a push config that 0.3 nests apart from the task's id. */
export function pushTarget(
  { id, url, token, authentication }: TaskPushNotificationConfig,
  translation: Translation,
): Fields {
  if (authentication === undefined) return { id, url, token };
  const { scheme, credentials } = authentication;
  const json = { schemes: scheme ? [scheme] : [], credentials };
  return { id, url, token, authentication: withKept(json, authentication, translation) };
}
