import { unfold } from '../../model/json/parse.js';
import { copyJson, isObject } from '../../model/json.js';
import type { AuthenticationInfo } from '../../model/requests.js';
import { readCard } from '../card/read.js';
import type { Reader, Readers, ResponseShape, Shapes } from '../codec.js';
import type { Dialect } from './dialect.js';
import { FieldError, type FieldReaders, list, object, required, type Spelling } from './object.js';
import { count, nonEmpty, text } from './scalars.js';
import { taskReaders } from './task.js';

/** Gives a function that builds object readers for `dialect`. */
export function shapesOf({ keepUnknown }: Dialect) {
  return <T>(fields: FieldReaders<T>, ...spellings: (Spelling<T> | undefined)[]) =>
    object(fields, keepUnknown, ...spellings.filter((spelling) => spelling !== undefined));
}

/** A reader of every answer, for one dialect. */
export function responseReaders(dialect: Dialect): Readers<ResponseShape> {
  const { part, message, artifact, task, event } = taskReaders(dialect);
  const shape = shapesOf(dialect);
  const tenant = nonEmpty;

  const authentication = shape<AuthenticationInfo>({ scheme: text, credentials: text }, dialect.authentication, {
    finish(draft) {
      draft.scheme ??= '';
    },
  });
  const pushConfig: Reader<Shapes['pushConfig']> = shape<Shapes['pushConfig']>(
    { tenant, taskId: nonEmpty, id: nonEmpty, url: nonEmpty, token: nonEmpty, authentication },
    dialect.pushConfig?.((json, translation) => pushConfig(json, translation)),
    required('url'),
  );
  const pushConfigs = shape<Shapes['listPushConfigsResponse']>({ configs: list(pushConfig), nextPageToken: nonEmpty });
  const taskPage = shape<Partial<Shapes['listTasksResponse']>>({
    tasks: list(task),
    nextPageToken: text,
    pageSize: count,
    totalSize: count,
  });

  return {
    part,
    message,
    artifact,
    task: (json, translation) =>
      task(isObject(json) && json.id === undefined ? unfold(json.task ?? json) : json, translation),
    event,
    card: (json, translation) => readCard(copyJson(json), { baseUrl: translation.baseUrl }).card,
    pushConfig,
    sendMessageResponse(json, translation) {
      const response = event(json, translation);
      if (!response.task && !response.message) throw new FieldError('must be a task or a message');
      return response;
    },
    listTasksResponse: (json, translation) => ({
      tasks: [],
      nextPageToken: '',
      pageSize: 0,
      totalSize: 0,
      ...taskPage(json, translation),
    }),
    listPushConfigsResponse(json, translation) {
      const response = pushConfigs(Array.isArray(json) ? { configs: json } : (json ?? {}), translation);
      return { ...response, configs: response.configs ?? [] };
    },
    empty: () => undefined,
  };
}
