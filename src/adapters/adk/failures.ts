import type { AdkEvent } from './types.js';

/** ADK reports a model's failure as an event, and goes on. This tells whether the run has failed. */
export class Failures {
  /** By the path of the workflow's node, or '' for a failure that ends the run. */
  readonly #failures = new Map<string, AdkEvent>();
  #wasModelSilent = false;

  /** True if the run must stop here. */
  note(event: AdkEvent): boolean {
    const path = event.nodeInfo?.path ?? '';
    // A response with no parts has its finish reason as an error code, even if that is STOP.
    // https://github.com/google/adk-js/blob/main/core/src/models/llm_response.ts
    if (event.errorCode === 'STOP') {
      this.#wasModelSilent = true;
    } else if (event.errorCode || event.errorMessage || earlyStopOf(event)) {
      // A workflow may yet retry the node, or catch its error, unless it has taken part of an answer as the output.
      const key = event.content?.parts?.length ? '' : path;
      this.#failures.set(key, event);
      return key === '';
    } else if (event.output !== undefined) {
      for (const key of this.#failures.keys())
        if (path === '' || `${key}.`.startsWith(`${path}.`)) this.#failures.delete(key);
    }
    return false;
  }

  /** Why the run has failed, if the caller may know. An error's own text is thrown, which keeps it from the caller. */
  reason(hasAnswer: boolean): string | undefined {
    const [failure] = this.#failures.values();
    if (!failure) return this.#wasModelSilent && !hasAnswer ? 'The model gave no answer' : undefined;
    const stop = earlyStopOf(failure);
    if (stop) return `The model stopped before the end of its answer: ${stop}`;
    throw new Error(`${failure.author} failed: ${[failure.errorCode, failure.errorMessage].join(' ').trim()}`);
  }
}

/** Such as MAX_TOKENS or SAFETY. */
function earlyStopOf({ finishReason = '', partial }: AdkEvent): string | undefined {
  const isEarly = /^[A-Z_]+$/.test(finishReason) && !['STOP', 'FINISH_REASON_UNSPECIFIED'].includes(finishReason);
  return isEarly && !partial ? finishReason : undefined;
}
