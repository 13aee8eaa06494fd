import { mapConcurrently } from '../model/async.js';
import { fromBase64Url, toBase64Url } from '../model/base64url.js';
import { invalidField } from '../model/errors.js';
import type { ListTasksRequest, ListTasksResponse } from '../model/requests.js';
import type { Task } from '../model/task.js';
import { toStoreKey } from './keys.js';
import type { TaskPosition, TaskQuery, TaskStore } from './store.js';

const DEFAULT_PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 100;
export const READS_AT_ONCE = 8;
/** How often a page is topped up after tasks turn out to be gone. Past that it comes short, with a token for the rest. */
const MAX_ROUNDS = 4;

/** What to ask a store for a page of ListTasks. It throws if the request is not valid. */
export function queryOf(request: ListTasksRequest, scope: string): TaskQuery {
  const { contextId, pageSize = DEFAULT_PAGE_SIZE, pageToken, statusTimestampAfter } = request;
  if (pageSize < 1 || pageSize > MAX_PAGE_SIZE) throw invalidField('pageSize', `must be from 1 to ${MAX_PAGE_SIZE}`);
  return {
    scope,
    context: contextId && toStoreKey(contextId),
    state: request.status,
    updatedSince: statusTimestampAfter ? Date.parse(statusTimestampAfter) : undefined,
    before: pageToken ? readToken(pageToken) : undefined,
    limit: pageSize,
  };
}

/** A page of ListTasks. `read` gives the task under a store's id, or nothing if it no longer belongs in the list. */
export async function listPage(
  store: TaskStore,
  query: TaskQuery,
  includeArtifacts: boolean | undefined,
  read: (id: string) => Promise<Task | undefined>,
): Promise<ListTasksResponse> {
  const tasks: Task[] = [];
  for (let { before } = query, round = 1; ; round++) {
    const wanted = query.limit - tasks.length;
    const { page, total } = await store.list({ ...query, before, limit: wanted + 1 });
    const taken = page.slice(0, wanted);
    const found = (await mapConcurrently(taken, READS_AT_ONCE, ({ id }) => read(id))).filter(
      (task) => task !== undefined,
    );
    for (const { artifacts = [], ...task } of found) tasks.push(includeArtifacts ? { ...task, artifacts } : task);
    before = page.length > wanted ? taken.at(-1) : undefined;
    if (before && tasks.length < query.limit && round < MAX_ROUNDS) continue;
    const totalSize = total - (taken.length - found.length);
    return { tasks, nextPageToken: before ? writeToken(before) : '', pageSize: query.limit, totalSize };
  }
}

function writeToken({ updatedAt, id }: TaskPosition): string {
  return toBase64Url(`${updatedAt} ${id}`);
}

function readToken(token: string): TaskPosition {
  const [, updatedAt, id] = /^(\d{1,15}) ([\w-]{22,36})$/.exec(fromBase64Url(token) ?? '') ?? [];
  if (!id) throw invalidField('pageToken', 'is not one that this server gave');
  return { updatedAt: Number(updatedAt), id };
}
