import type { Call, Interceptor } from '../model/call.js';
import { isSend } from '../model/call.js';
import type { HeaderMap } from '../model/headers.js';
import type { StreamResponse } from '../model/task.js';
import { SESSION_HEADER } from '../peers/agentcore.js';

const MAX_IDS = 20_000;

/**
 * Sends each call about a task or a context in the AgentCore session that made it. A session is what keeps users
 * apart there, so a new conversation is never put in an earlier one's.
 */
export function keepSessions(): Interceptor {
  /** By task id and by context id, oldest first. */
  const sessions = new Map<string | undefined, HeaderMap[string]>();

  return (call, next) => {
    const known =
      sessions.size > 0 && idsIn(call).reduce<HeaderMap[string]>((found, id) => found ?? sessions.get(id), undefined);
    const headers: HeaderMap = known ? { [SESSION_HEADER]: known, ...call.headers } : call.headers;
    if (!isSend(call)) return next(known ? { ...call, headers } : call);

    // By now the transport has added the answer's session to `headers`.
    function remember(event: StreamResponse): StreamResponse {
      const { task, message } = event;
      const session = headers[SESSION_HEADER];
      for (const id of session ? [task?.id, (task ?? message)?.contextId] : []) {
        if (!id) continue;
        sessions.delete(id);
        sessions.set(id, session);
        if (sessions.size > MAX_IDS) sessions.delete(sessions.keys().next().value);
      }
      return event;
    }
    if (call.operation === 'sendMessage') return next({ ...call, headers }).then(remember);
    return next({ ...call, headers, onEvent: (event: StreamResponse) => call.onEvent(remember(event)) });
  };
}

function idsIn(call: Call): (string | undefined)[] {
  const ids = (isSend(call) ? call.request.message : call.request) as {
    id?: string;
    taskId?: string;
    contextId?: string;
  };
  return [ids.taskId ?? ids.id, ids.contextId];
}
