import { TaskReducer } from './reducer.js';
import { type Message, type StreamResponse, type Task, textOf } from './task.js';

/**
 * One step of a streamed turn: the whole `task` so far with the `update` that changed it, or a `message` if the agent
 * replied without a task. There is no `update` when the agent sent the whole task.
 */
export type Step =
  | { task: Task; update?: Omit<StreamResponse, 'task'>; message?: undefined }
  | { message: Message; task?: undefined; update?: undefined };

/** Folds events into steps. `earlier` is the task that the stream continues. */
export class StepBuilder {
  #reducer: TaskReducer | undefined;

  /** `adopt` gives the form to keep of a task that has to be made up, because the stream did not begin with it. */
  constructor(
    earlier?: Task,
    private readonly adopt = (task: Task) => task,
  ) {
    this.#reducer = earlier && new TaskReducer(earlier);
  }

  step(event: StreamResponse): Step {
    const update = event.statusUpdate ?? event.artifactUpdate;
    const id = event.task?.id ?? update?.taskId ?? this.#reducer?.task.id;
    if (id === undefined) return { message: event.message as Message };
    if (this.#reducer?.task.id !== id)
      this.#reducer = new TaskReducer(
        this.adopt({ id, contextId: update?.contextId, status: { state: 'TASK_STATE_SUBMITTED' } }),
      );
    this.#reducer.apply(event);
    const task = this.#reducer.snapshot();
    return event.task ? { task } : { task, update: event };
  }
}

/** The question or the reason if there is one, else the answer. */
export function answerOf({ task, message, update }: Step): string {
  if (!task) return textOf(message);
  const said = update?.message ?? task.status.message;
  const answer = (task.artifacts ?? [])
    .map((artifact) => textOf(artifact, ''))
    .filter(Boolean)
    .join('\n');
  return said && (task.status.state !== 'TASK_STATE_COMPLETED' || !answer) ? textOf(said) : answer;
}
