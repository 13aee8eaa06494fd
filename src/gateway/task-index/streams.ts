import type { Next, OperationCall, Reply } from '../../model/call.js';
import type { Flow, Listener } from '../../model/event-stream.js';
import type { StreamOperation } from '../../model/operations.js';
import type { StreamResponse } from '../../model/task.js';
import { isSettled } from '../../model/task.js';
import { restoreEvent } from './aliases.js';
import type { Recorded, TaskIndex } from './task-index.js';

/**
 * Holds a stream back until its first event is recorded, restores the caller's ids, and records the state it settles
 * in.
 */
export async function streamIndexed(
  index: TaskIndex,
  call: OperationCall<StreamOperation>,
  next: Next,
  record: (first: StreamResponse) => Promise<Recorded>,
): Promise<void> {
  /** A source may push more events before it heeds a pause. */
  const held: StreamResponse[] = [];
  let recorded: Recorded | undefined;
  let releasing: Promise<void> | undefined;
  let failure: unknown;
  let updating: Promise<unknown> | undefined;
  let isStopped = false;
  let stopSource: Reply['stop'];
  const controller = new AbortController();
  const abort = () => controller.abort(call.signal?.reason);

  function emit(event: StreamResponse, { entry, ids }: Recorded): Flow {
    if (isStopped) return 'stop';
    const status = event.statusUpdate?.status;
    // The state is only a hint for lists, so a store that fails must not fail the call.
    if (entry && status && isSettled(status.state))
      updating = Promise.resolve(updating).then(() => index.entries.update(entry, status).catch(() => {}));
    const flow = call.onEvent(restoreEvent(event, ids));
    isStopped = flow === 'stop';
    return flow;
  }

  async function release(first: StreamResponse): Promise<void> {
    try {
      const known = await record(first);
      recorded = known;
      await held
        .splice(0)
        .map((event) => emit(event, known))
        .at(-1);
    } catch (error) {
      [isStopped, failure] = [true, error];
    }
    if (!isStopped) return;
    // It is too late to return "stop" to the source. `stopSource` keeps the connection, but polling can only be
    // aborted.
    stopSource?.();
    abort();
  }

  const onEvent: Listener<StreamResponse> = (event) => {
    if (isStopped) return 'stop';
    if (recorded) return emit(event, recorded);
    held.push(event);
    // An event that A2A does not define names no task.
    if (event.task ?? event.statusUpdate ?? event.artifactUpdate ?? event.message) releasing ??= release(event);
    return releasing;
  };
  const onReply = (reply: Reply) => {
    stopSource = reply.stop;
    call.onReply?.(reply);
  };

  call.signal?.throwIfAborted();
  call.signal?.addEventListener('abort', abort);
  try {
    await next({ ...call, onEvent, onReply, signal: controller.signal });
  } catch (error) {
    await releasing;
    if (!isStopped) failure = error;
  }
  call.signal?.removeEventListener('abort', abort);
  await releasing;
  await updating;
  if (failure) throw failure;
}
