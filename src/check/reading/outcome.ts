import { TaskReducer } from '../../model/reducer.js';
import { type Part, type StreamResponse, type TaskState, textOf } from '../../model/task.js';

/** What an application finds where A2A says to look: in the artifacts, the last status, or the one Message. */
export interface Outcome {
  /** Absent if there was no task. */
  state: TaskState | undefined;
  hasMessage: boolean;
  /** The text in each of those places that has any. The first is the answer. */
  texts: string[];
  /** How many files and data parts there are. */
  attachments: number;
}

/** Nothing if there is no event of A2A's among them. */
export function outcomeOf(events: readonly StreamResponse[]): Outcome | undefined {
  const message = events.find((event) => event.message)?.message;
  const ofTask = events.filter((event) => event.task ?? event.statusUpdate ?? event.artifactUpdate);
  if (!message && ofTask.length === 0) return undefined;

  const reducer = new TaskReducer({ id: '', status: { state: 'TASK_STATE_WORKING' } });
  for (const event of ofTask) reducer.apply(event);
  const { artifacts = [], status } = reducer.task;
  const places: Part[][] = [artifacts.flatMap(({ parts }) => parts), status.message?.parts ?? [], message?.parts ?? []];
  return {
    state: ofTask.length > 0 ? status.state : undefined,
    hasMessage: message !== undefined,
    texts: places.map((parts) => textOf({ parts }, '')).filter(Boolean),
    attachments: places.flat().filter(({ text }) => text === undefined).length,
  };
}

/** As in "input required". */
export function nameOfState(state: TaskState): string {
  return state.replace('TASK_STATE_', '').replace('_', ' ').toLowerCase();
}
