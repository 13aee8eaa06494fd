import type { AgentOutput } from '../../model/agent.js';
import type { DelegationOutcome } from '../../model/delegation.js';
import { A2aError } from '../../model/errors.js';
import { hasText } from '../../model/parts.js';
import { type Artifact, isTerminal, type StreamResponse, type Task } from '../../model/task.js';

/**
 * Lets a task end as its delegate's did, if `remote.run` is the last thing that its agent does.
 * That is known only afterwards, so the delegate's last message is held until the agent's next output, or its end.
 */
export class Endings {
  /** How the task ends, by the last output or the exception that stands for that. */
  readonly #endings = new WeakMap<object, AgentOutput>();
  #held: AgentOutput | undefined;
  #withdrawals: AgentOutput[] = [];

  /** If the agent yields nothing after `output`, `ending` takes its place. */
  offer(output: AgentOutput, ending: AgentOutput): void {
    this.#endings.set(output as object, ending);
  }

  /** If the agent goes on after a delegate has failed, that one's text is taken back, or it would pass for part of the answer. */
  withdrawText(artifacts: Artifact[]): void {
    for (const artifact of artifacts.filter(({ parts }) => hasText(parts))) {
      const rest = artifact.parts.filter(({ text }) => text === undefined);
      const parts = rest.length > 0 ? rest : [{ text: '' }];
      this.#withdrawals.push({ artifactUpdate: { artifact: { ...artifact, parts }, lastChunk: true } });
    }
  }

  /** What `remote.run` throws for an outcome that is no success. */
  errorFor({ state, text, message, error }: DelegationOutcome): A2aError {
    if (error) return new A2aError(error.code, error.message);
    const thrown = new A2aError('AGENT_ERROR', text || `The agent's task ended as ${state}`);
    this.#endings.set(thrown, { statusUpdate: { status: { state, message } } });
    return thrown;
  }

  /** What to record for an output of the agent. `task` is read after the held output has been recorded. */
  *onOutput(output: unknown, task: () => Task): Generator<unknown> {
    yield* this.#release();
    if (!isFailure(output)) yield* this.#withdrawals.splice(0);
    // Beside other artifacts, a status message would not be read as part of the answer.
    const mayEnd =
      this.#endings.has(output as object) && !('artifactUpdate' in (output as object) && task().artifacts?.length);
    if (mayEnd) this.#held = output as AgentOutput;
    else yield output;
  }

  *onReturn(): Generator<AgentOutput> {
    yield* this.#withdrawals.splice(0);
    for (const output of this.#release()) yield this.#endings.get(output as object) as AgentOutput;
  }

  *onThrow(error: unknown): Generator<AgentOutput> {
    yield* this.#release();
    const ending = this.#endings.get(error as object);
    if (ending) yield ending;
  }

  #release(): AgentOutput[] {
    const held = this.#held;
    this.#held = undefined;
    return held ? [held] : [];
  }
}

function isFailure(output: unknown): boolean {
  const state = (output as StreamResponse | undefined)?.statusUpdate?.status?.state;
  return state !== undefined && isTerminal(state) && state !== 'TASK_STATE_COMPLETED';
}
