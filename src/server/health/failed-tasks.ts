import type { TaskState } from '../../model/task.js';

/** The tasks that have failed in a row. They are shown, but leave an agent ready: each call got a proper answer. */
export class FailedTasks {
  count = 0;
  since = 0;
  lastAt = 0;

  /** Takes each state in which a turn leaves its task. */
  note(state: TaskState | undefined): void {
    if (state === 'TASK_STATE_COMPLETED' || state === 'TASK_STATE_INPUT_REQUIRED') this.count = 0;
    if (state !== 'TASK_STATE_FAILED') return;
    this.lastAt = Date.now();
    if (this.count++ === 0) this.since = this.lastAt;
  }
}
