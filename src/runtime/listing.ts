import { fromBase64Url, toBase64Url } from '../model/base64url.js';
import { invalidField } from '../model/errors.js';
import type { ListTasksRequest, ListTasksResponse } from '../model/requests.js';
import type { TaskPosition, TaskStore } from '../stores/store.js';
import { loadRecord, toStoreKey } from './records.js';

const DEFAULT_PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 100;

export async function listTasks(
  store: TaskStore,
  request: ListTasksRequest,
  scope: string,
): Promise<ListTasksResponse> {
  const { contextId, pageSize = DEFAULT_PAGE_SIZE, pageToken, statusTimestampAfter, includeArtifacts } = request;
  if (pageSize < 1 || pageSize > MAX_PAGE_SIZE) throw invalidField('pageSize', `must be from 1 to ${MAX_PAGE_SIZE}`);
  const before = pageToken ? readToken(pageToken) : undefined;

  const { page, total } = await store.list({
    scope,
    context: contextId && toStoreKey(contextId),
    state: request.status,
    updatedSince: statusTimestampAfter ? Date.parse(statusTimestampAfter) : undefined,
    before,
    limit: pageSize + 1,
  });
  const last = page.length > pageSize ? page[pageSize - 1] : undefined;
  const tasks = await Promise.all(
    page.slice(0, pageSize).map(async ({ id }) => {
      const record = await loadRecord(store, id);
      if (!record) return [];
      const { artifacts = [], ...task } = record.task;
      return includeArtifacts ? { ...task, artifacts } : task;
    }),
  );
  return { tasks: tasks.flat(), nextPageToken: last ? writeToken(last) : '', pageSize, totalSize: total };
}

function writeToken({ updatedAt, id }: TaskPosition): string {
  return toBase64Url(`${updatedAt} ${id}`);
}

function readToken(token: string): TaskPosition {
  const [, updatedAt, id] = /^(\d{1,15}) ([\da-f-]{36})$/.exec(fromBase64Url(token) ?? '') ?? [];
  if (!id) throw invalidField('pageToken', 'is not one that this server gave');
  return { updatedAt: Number(updatedAt), id };
}
