import { answerTooLarge } from '../bindings/http/errors.js';
import type { Reservation } from '../model/budget.js';
import type { Handler, Interceptor } from '../model/call.js';
import { errorWithTaskId } from '../model/errors.js';
import type { Flow, Listener } from '../model/event-stream.js';
import { toStatusUpdate } from '../model/events.js';
import { getHeader } from '../model/headers.js';
import { appendParts, hasText, sizeOfParts } from '../model/parts.js';
import type { Message, StreamResponse, TaskArtifactUpdateEvent } from '../model/task.js';
import { isFromUser, isSettled } from '../model/task.js';
import { chunkReadingOf } from '../peers/callers.js';
import type { ClientForm } from '../peers/peer.js';
import { withInterceptors } from './compose.js';
import { SentArtifacts } from './repair/sent-artifacts.js';

/** Reshapes artifact chunks for the clients that would misread standard ones. `maxBytes` bounds what is held. */
export function chunkForms(maxBytes: number): Interceptor {
  return (call, next) => {
    if (call.operation !== 'sendStreamingMessage') return next(call);
    const { headers } = call.incoming ?? call;
    const userAgent = getHeader(headers, 'user-agent') ?? '';
    const isNewTask = call.request.message.taskId === undefined;
    const listenerFor = (message: Message | undefined) => {
      const reading = message && chunkReadingOf({ userAgent, message, extensions: call.extensions ?? [] });
      if (reading === 'last-is-whole')
        return withWholeLastChunk(call.onEvent, maxBytes, isNewTask, call.incoming?.reservation);
      return reading && withoutRepeatedText(call.onEvent);
    };
    let listener = listenerFor(call.request.message);
    if (listener) return next({ ...call, onEvent: listener });
    if (isNewTask) return next(call);

    // The answer to a task's question may show nothing of its sender, where the message that began the task does.
    const onEvent: Listener<StreamResponse> = (event) => {
      listener ??= listenerFor(event.task?.history?.find(isFromUser)) ?? call.onEvent;
      return listener(event);
    };
    return next({ ...call, onEvent });
  };
}

/** `handler`, answering in the form that one client reads. */
export function inClientForm({ adapter, joinsAllText }: ClientForm, handler: Handler): Handler {
  const withoutRepeats: Interceptor = (call, next) =>
    next(call.onEvent ? { ...call, onEvent: withoutRepeatedText(call.onEvent) } : call);
  return withInterceptors([joinsAllText && withoutRepeats, adapter], handler);
}

/** Ends each artifact with a chunk that has all of it, and replaces the chunks before. */
function withWholeLastChunk(
  emit: Listener<StreamResponse>,
  maxBytes: number,
  isNewTask: boolean,
  reservation: Reservation | undefined,
): Listener<StreamResponse> {
  const open = new Map<string, { whole: TaskArtifactUpdateEvent; size: number }>();
  let heldSize = 0;

  function close(artifactId: string): Flow {
    const { whole, size } = open.get(artifactId) ?? {};
    open.delete(artifactId);
    heldSize -= size ?? 0;
    reservation?.grow(-(size ?? 0));
    return whole && emit({ artifactUpdate: { ...whole, lastChunk: true } });
  }

  return function take(event): Flow {
    const { task, artifactUpdate: update, statusUpdate } = event;
    if (isNewTask && task?.artifacts?.length && !isSettled(task.status.state)) {
      // The start of the answer belongs in the closing chunk too.
      const { artifacts, ...bare } = task;
      let flow = emit({ ...event, task: bare });
      for (const artifact of artifacts)
        if (flow !== 'stop')
          flow = take({ artifactUpdate: { taskId: task.id, contextId: task.contextId ?? '', artifact } });
      return flow;
    }
    if (statusUpdate && isSettled(statusUpdate.status.state)) for (const artifactId of open.keys()) close(artifactId);
    if (!update) return emit(event);

    const { artifactId, parts } = update.artifact;
    const before = open.get(artifactId);
    const earlier = update.append ? before : undefined;
    const size = (earlier?.size ?? 0) + sizeOfParts(parts);
    heldSize += size - (before?.size ?? 0);
    // The whole would be one event, so it has the limit of one.
    if (heldSize > maxBytes) throw errorWithTaskId(answerTooLarge(maxBytes), update.taskId);
    reservation?.grow(size - (before?.size ?? 0));
    const added = parts.filter(({ text }) => text !== '');
    const artifact = {
      ...earlier?.whole.artifact,
      ...update.artifact,
      parts: appendParts(earlier?.whole.artifact.parts ?? [], added),
    };
    // What adds to an artifact that was closed, or is an earlier turn's, must not replace it.
    const append = (earlier?.whole ?? update).append === true;
    open.set(artifactId, {
      whole: {
        ...update,
        append,
        artifact: artifact.parts.length > 0 ? artifact : { ...update.artifact, parts: [...parts] },
      },
      size,
    });
    return update.lastChunk ? close(artifactId) : emit(event);
  };
}

/**
 * Leaves out text that only repeats what has been streamed, as a replacement or as the last status's message. A note of
 * progress on the Task would be joined to the answer too, so it goes as a status update, where such clients skip it.
 */
function withoutRepeatedText(emit: Listener<StreamResponse>): Listener<StreamResponse> {
  const sent = new SentArtifacts();
  return (event) => {
    const { task, artifactUpdate, statusUpdate } = event;
    if (task?.status.message && !isSettled(task.status.state)) {
      const flow = emit({ ...event, task: { ...task, status: { ...task.status, message: undefined } } });
      return flow === 'stop' ? flow : emit({ statusUpdate: toStatusUpdate(task) });
    }
    if (artifactUpdate) {
      // Such a client would join even a new version of a closed artifact to the old one.
      const { lastChunk, ...chunk } = artifactUpdate;
      return emit({ ...event, artifactUpdate: { ...sent.admit(chunk), ...(lastChunk && { lastChunk }) } });
    }
    const parts = statusUpdate?.status.message?.parts;
    if (statusUpdate?.status.state !== 'TASK_STATE_COMPLETED') return emit(event);
    const isRepeat =
      hasText(parts) && parts?.every(({ text }) => text !== undefined) && sent.isWholeText(undefined, parts);
    if (!isRepeat) return emit(event);
    return emit({ statusUpdate: { ...statusUpdate, status: { ...statusUpdate.status, message: undefined } } });
  };
}
