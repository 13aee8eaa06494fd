import type { Call } from '../../model/call.js';
import { A2aError, isAuthError, isTransient } from '../../model/errors.js';
import type { Listener } from '../../model/event-stream.js';
import type { Fields } from '../../model/json.js';
import { isObject } from '../../model/json.js';
import { agnoPathFor, mayHideAgnoFailure } from '../../peers/agno.js';

/** Sends one JSON-RPC request, by default to the wire's own path. A stream's results go to `onResult`. */
export type Post = (
  call: Call,
  method: string,
  params: unknown,
  onResult?: Listener<unknown>,
  path?: string,
) => Promise<unknown>;

const MAX_TASKS = 10_000;
const MAX_ID_LENGTH = 256;

/** `post`, for an Agno agent whose card names `path`. What Agno does differently is in peers/agno.ts. */
export function withAgnoQuirks(post: Post, path: string): Post {
  /** The contexts of the latest tasks. Agno finds a task only by its context too, which A2A's requests do not name. */
  const contexts = new Map<unknown, string>();

  function remember(result: unknown): void {
    if (!isObject(result)) return;
    const { id, taskId = id, contextId } = result;
    if (!isShortId(taskId) || !isShortId(contextId) || contexts.has(taskId)) return;
    if (contexts.size === MAX_TASKS) contexts.delete(contexts.keys().next().value);
    contexts.set(taskId, contextId);
  }

  async function unary(call: Call, method: string, params: unknown, sibling: string): Promise<unknown> {
    call.onRepair?.('endpoint');
    const contextId = isObject(params) ? contexts.get(params.id) : undefined;
    const response = await post(call, method, { ...(params as Fields), contextId }, undefined, sibling);
    // The answer to a cancel makes up a context if it was given none.
    if (call.operation === 'sendMessage' && isObject(response)) remember(response.result);
    return response;
  }

  /** The stored task if it has failed, and else the one that was streamed. */
  async function verify(call: Call, streamed: Fields): Promise<Fields> {
    const { id, contextId } = streamed;
    const lookUp = { ...call, operation: 'getTask', onReply: undefined } as Call;
    const response = await post(lookUp, 'tasks/get', { id, contextId }, undefined, agnoPathFor(path, 'getTask')).catch(
      (error) => {
        if (call.signal?.aborted) throw error;
        // An agent with no database, or a workflow, has no task to give, so the streamed state is trusted.
        if (!isTransient(error) && !isAuthError(error)) return;
        const message = "The agent's stream does not show whether its run failed, and its task could not be fetched";
        throw new A2aError('INVALID_AGENT_RESPONSE', message, { cause: error });
      },
    );
    const stored = isObject(response) ? response.result : undefined;
    if (!isObject(stored) || !isObject(stored.status) || stored.status.state !== 'failed') return streamed;
    call.onRepair?.('hidden-failure');
    // Its history would be read as the reason, and is only the part of the answer that has been streamed.
    return { ...streamed, status: stored.status, history: undefined };
  }

  async function stream(call: Call, method: string, params: unknown, onResult: Listener<unknown>): Promise<unknown> {
    let doubted: Fields | undefined;
    const plain = await post(call, method, params, (result) => {
      remember(result);
      if (!mayHideAgnoFailure(result)) return onResult(result);
      doubted = result;
      return 'stop';
    });
    if (doubted) await onResult(await verify(call, doubted));
    return plain;
  }

  return (call, method, params, onResult) => {
    if (call.operation === 'extensionMethod') return post(call, method, params, onResult);
    if (onResult) return stream(call, method, params, onResult);
    const sibling = agnoPathFor(path, call.operation);
    return sibling ? unary(call, method, params, sibling) : post(call, method, params);
  };
}

function isShortId(id: unknown): id is string {
  return typeof id === 'string' && id.length <= MAX_ID_LENGTH;
}
