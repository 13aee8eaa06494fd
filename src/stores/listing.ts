import { fromBase64Url, toBase64Url } from '../model/base64url.js';
import type { Reservation } from '../model/budget.js';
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
/** A page has no more than this, unless its first task does. gRPC clients take 4 MiB by default. */
const PAGE_BYTES = 4_000_000;
/** After a task that took this much to find, the next is looked for alone. */
const LARGE_BYTES = 2 ** 20;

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

/** A task that a page may have room for. */
export interface Candidate {
  /** What it would add to the page. */
  bytes: number;
  /** What was read to learn that. */
  bytesRead: number;
  read(): Promise<Task | undefined> | Task;
}

/** A page of ListTasks. `find` gives the task under a store's id, or nothing if it no longer belongs in the list. */
export async function listPage(
  store: TaskStore,
  query: TaskQuery,
  { includeArtifacts }: ListTasksRequest,
  reservation: Reservation | undefined,
  find: (id: string) => Promise<Candidate | undefined>,
): Promise<ListTasksResponse> {
  const tasks: Task[] = [];
  let bytes = 0;
  let isFull = false;
  let atOnce = 1;

  /** Adds as many of them as fit, and gives how many it has dealt with. */
  async function add(positions: TaskPosition[]): Promise<number> {
    const candidates = await Promise.all(positions.map(({ id }) => find(id)));
    atOnce = candidates.some((candidate) => candidate && candidate.bytesRead > LARGE_BYTES) ? 1 : READS_AT_ONCE;
    const taken: (Candidate | undefined)[] = [];
    for (const candidate of candidates) {
      isFull = bytes > 0 && bytes + (candidate?.bytes ?? 0) > PAGE_BYTES;
      if (isFull) break;
      bytes += candidate?.bytes ?? 0;
      taken.push(candidate);
    }
    isFull ||= bytes >= PAGE_BYTES;
    reservation?.hold(Math.max(reservation.held, bytes));
    const found = await Promise.all(taken.map((candidate) => candidate?.read()));
    for (const { artifacts = [], ...task } of found.filter((task) => task !== undefined))
      tasks.push(includeArtifacts ? { ...task, artifacts } : task);
    return taken.length;
  }

  for (let { before } = query, round = 1; ; round++) {
    const earlier = tasks.length;
    const wanted = query.limit - earlier;
    const { page, total } = await store.list({ ...query, before, limit: wanted + 1 });
    let passed = 0;
    while (passed < Math.min(wanted, page.length) && !isFull)
      passed += await add(page.slice(passed, Math.min(passed + atOnce, wanted)));
    before = passed < page.length ? (page[passed - 1] ?? before) : undefined;
    if (before && !isFull && tasks.length < query.limit && round < MAX_ROUNDS) continue;
    const totalSize = total - (passed - (tasks.length - earlier));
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
