import type { AgentOutput } from '../../model/agent.js';
import type { DelegationOutcome } from '../../model/delegation.js';
import type { A2aError } from '../../model/errors.js';
import type { TaskIds } from '../../model/events.js';
import { canonicalJson } from '../../model/json/canonical.js';
import { copyJson } from '../../model/json.js';
import { appendParts } from '../../model/parts.js';
import type { TaskReducer } from '../../model/reducer.js';
import { answerOf, type Step } from '../../model/steps.js';
import {
  type Artifact,
  isSettled,
  type Message,
  type TaskArtifactUpdateEvent,
  type TaskState,
} from '../../model/task.js';
import { reducerOf } from '../records.js';
import { hideIds } from './hide-ids.js';
import { contentOf, type DelegationRecord, type MessageContent, type Progress } from './records.js';

/** Turns a delegate's steps into the outputs that show them, and adds them up to its outcome. */
export class ProgressTracker {
  state: TaskState;
  message: MessageContent | undefined;
  /** The delegate answered with a message, and not by ending a task. */
  isReply = false;
  #error: Progress['error'];
  readonly #shown: TaskReducer;

  constructor(
    private readonly record: DelegationRecord,
    private readonly ids: TaskIds,
    earlier: Progress = { state: 'TASK_STATE_SUBMITTED', artifacts: [] },
  ) {
    this.state = earlier.state;
    this.message = earlier.message;
    this.#error = earlier.error;
    this.#shown = reducerOf({ id: ids.taskId, status: { state: earlier.state }, artifacts: earlier.artifacts });
  }

  get progress(): Progress {
    const { artifacts = [] } = this.#shown.task;
    return copyJson({ state: this.state, artifacts, message: this.message, error: this.#error });
  }

  get outcome(): DelegationOutcome {
    const progress = this.progress;
    const { state, artifacts, message } = progress;
    const made = artifacts.flatMap(({ parts }) => parts).filter(({ text }) => text !== '');
    const isAnswered = state === 'TASK_STATE_COMPLETED';
    // What a delegate made before it failed is no answer.
    const task = { id: '', status: { state, message: message as Message }, artifacts: isAnswered ? artifacts : [] };
    return {
      ...progress,
      text: answerOf({ task }),
      parts: isAnswered && made.length > 0 ? made : (message?.parts ?? []),
    };
  }

  /** A status that settles the delegate's task is noted, and left for the delegation to show. */
  *take({ task, message, update }: Step): Generator<AgentOutput> {
    const reply = message ?? update?.message;
    this.isReply = reply !== undefined;
    this.state = task && !reply ? task.status.state : 'TASK_STATE_COMPLETED';
    if (update?.artifactUpdate) {
      const { artifact, append, lastChunk, metadata } = this.#hide(update.artifactUpdate);
      return yield this.#show({ artifact: this.#renamed(artifact), append, lastChunk, metadata });
    }
    const said = reply ?? task?.status.message;
    const before = this.message;
    this.message = said?.parts.length ? this.#hide(contentOf(said)) : undefined;
    if (!update) yield* this.#changedArtifacts(task?.artifacts ?? []);
    if (isSettled(this.state)) return;
    // A whole task, which polling gives again and again, may still have the message that was last shown.
    if (this.message && (update || canonicalJson(this.message) !== canonicalJson(before ?? null)))
      yield { statusUpdate: { status: { state: 'TASK_STATE_WORKING', message: this.message } } };
  }

  /** The text is fit to show a caller. The error's own may name the delegate's address. */
  fail({ code, message }: A2aError): void {
    this.state = 'TASK_STATE_FAILED';
    this.message = { parts: [{ text: `The call to another agent failed: ${code}` }] };
    this.#error = { code, message: this.#hide(message).replace(/ \(task [^)]*\)$/, '') };
  }

  *#changedArtifacts(artifacts: Artifact[]): Generator<AgentOutput> {
    const shown = new Map(this.#shown.task.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
    for (const artifact of artifacts.map((one) => this.#renamed(this.#hide(one)))) {
      const earlier = shown.get(artifact.artifactId);
      if (artifact.parts.length > 0 && (!earlier || fingerprintOf(earlier) !== fingerprintOf(artifact)))
        yield this.#show({ artifact });
    }
  }

  #show(artifactUpdate: Omit<TaskArtifactUpdateEvent, keyof TaskIds>): AgentOutput {
    this.#shown.apply({ artifactUpdate: { ...artifactUpdate, ...this.ids } });
    return { artifactUpdate };
  }

  #renamed(artifact: Artifact): Artifact {
    return { ...artifact, artifactId: `${artifact.artifactId}-${this.record.suffix}` };
  }

  #hide<Value>(value: Value): Value {
    return hideIds(value, this.record, this.ids);
  }
}

/** The same however the text was cut into chunks. */
function fingerprintOf(artifact: Artifact): string {
  return canonicalJson({ ...artifact, parts: appendParts([], artifact.parts).filter(({ text }) => text !== '') });
}
