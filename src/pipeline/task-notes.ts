import type { OperationCall } from '../model/call.js';
import type { CallRecord } from '../model/call-record.js';
import type { Operation } from '../model/operations.js';
import type { StreamResponse, Task } from '../model/task.js';

// Which task a call is about, for its record.

export function noteRequestedTask(record: CallRecord, { operation, request }: OperationCall): void {
  const named = request as { id?: unknown; taskId?: unknown; message?: { taskId?: unknown } };
  const isById = operation === 'getTask' || operation === 'cancelTask' || operation === 'subscribeToTask';
  noteId(record, isById ? named.id : (named.message ?? named).taskId);
}

export function noteEvent(record: CallRecord, { task, statusUpdate }: StreamResponse): void {
  if (!task && !statusUpdate) return;
  noteId(record, task?.id ?? statusUpdate?.taskId);
  record.taskState = (task ?? statusUpdate)?.status?.state;
}

export function noteResult(record: CallRecord, operation: Operation, result: unknown): void {
  if (operation === 'sendMessage') noteEvent(record, result as StreamResponse);
  else if (operation === 'getTask' || operation === 'cancelTask') record.taskState = (result as Task).status?.state;
}

function noteId(record: CallRecord, id: unknown): void {
  if (typeof id === 'string') record.taskId = id;
}
