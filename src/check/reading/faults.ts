import { isSettled } from '../../model/task.js';
import type { StockClient } from '../../peers/stock/client.js';
import { OLDEST_VERSION } from '../../wire/versions.js';
import { errorClause } from '../probes.js';
import type { Run } from '../recording/run.js';
import { nameOfState, type Outcome, outcomeOf } from './outcome.js';
import { type Reading, readAs } from './read.js';
import { quote } from './refusal.js';

/** Why an SDK does not get the whole answer. */
export interface Fault {
  code: string;
  reason: string;
  advice: string;
  /** The agent keeps to the spec, and the SDK asks for more. */
  isSdkLimitation?: true;
  /** It is as slow through a gateway, which a replay cannot show. */
  isTimeout?: boolean;
}

const FIX_ANSWER = "Make the agent's answer match the spec.";
const INCLUDE_ANSWER = "Put the whole answer in the task's artifacts, or in one Message.";

export const REDIRECTED: Fault = {
  code: 'redirected',
  reason: 'the address redirects, and this client follows no redirect',
  advice: 'Name the final address in the card, with any slash at its end.',
};

/** Why `sdk` does not get the answer. `intended` is that answer as the gateway's repairs read it, if they can. */
export function faultFor(sdk: StockClient, run: Run, intended: Outcome | undefined): Fault | undefined {
  if (run.http?.wasRedirected && !sdk.answers.http.followsRedirects) return REDIRECTED;
  const reading = readAs(sdk.answers, run);
  if (run.error && !reading.hasStopped) return faultOfAgent(run);
  const { refusal } = reading;
  if (refusal?.workaround)
    return { code: 'answer-unreadable', reason: refusal.message, advice: refusal.workaround, isSdkLimitation: true };
  const fault = refusal
    ? { code: 'answer-unreadable', reason: refusal.message, advice: FIX_ANSWER }
    : faultInOutcome(run, reading, intended);
  if (!fault) return faultOfSdk(sdk, run, reading);
  if (!reading.metOtherVersion) return fault;
  const isOldest = run.wire.version === OLDEST_VERSION;
  return {
    code: isOldest ? 'version-misstated' : 'quiet-downgrade',
    reason: isOldest
      ? "the answer is in a later version's shape, a quiet upgrade"
      : `the answer has bare objects with "kind", as in ${OLDEST_VERSION.id}, a quiet downgrade`,
    advice: `Answer in the shapes of ${run.wire.version.id}.`,
  };
}

function faultOfAgent({ error, isStream }: Run): Fault {
  const advice = error?.code === 'TIMEOUT' ? 'Raise --timeout, if the agent needs longer.' : "See the agent's log.";
  return { code: isStream ? 'stream-failed' : 'send-failed', reason: errorClause(error), advice };
}

function faultInOutcome(
  run: Run,
  { events, skipped, hasStopped }: Reading,
  intended: Outcome | undefined,
): Fault | undefined {
  const got = outcomeOf(events);
  const because = (reason: string) => (skipped ? `${reason}, because ${skipped}` : reason);
  if (!got) return { code: 'answer-unreadable', reason: because('nothing is read'), advice: FIX_ANSWER };
  if (got.state === 'TASK_STATE_UNSPECIFIED')
    return { code: 'answer-unreadable', reason: skipped ?? 'the task has no state', advice: FIX_ANSWER };
  // The rest of the answer has not been seen.
  if (run.end === 'unfinished') return undefined;

  if (got.state && !isSettled(got.state) && !got.hasMessage) {
    const state = nameOfState(got.state);
    if (!run.isStream)
      return {
        code: 'send-does-not-wait',
        reason: `the agent does not wait, and answers while the task is still ${state}`,
        advice: 'Answer when the task has finished or paused, unless the caller asks not to wait.',
      };
    const isSent = run.arrivals.some(({ event }) => isSettled(outcomeOf([event])?.state ?? 'TASK_STATE_WORKING'));
    if (isSent)
      return { code: 'answer-unreadable', reason: because('its last status is not read'), advice: FIX_ANSWER };
    return {
      code: 'stream-cut',
      reason: `it ends while the task is still ${state}`,
      advice: 'Keep it open until the task has finished or paused.',
    };
  }

  const missing = intended && whatIsMissing(got, intended);
  if (missing)
    return {
      code: 'answer-incomplete',
      reason: because(missing),
      advice: INCLUDE_ANSWER,
    };
  if ((got.state ?? 'TASK_STATE_COMPLETED') === 'TASK_STATE_COMPLETED' && got.texts.length + got.attachments === 0)
    return { code: 'answer-empty', reason: because('the answer is empty'), advice: INCLUDE_ANSWER };
  if (run.end !== 'left-open' || hasStopped) return undefined;
  return {
    code: 'stream-left-open',
    reason: 'it stays open after its last event, so the client never returns',
    advice: 'Close it when the task has finished.',
  };
}

function whatIsMissing(got: Outcome, intended: Outcome): string | undefined {
  const [answer] = intended.texts;
  if (answer !== undefined && !got.texts.includes(answer)) {
    const [text] = got.texts;
    return text === undefined
      ? `the client gets no text, where the agent's answer is ${quote(answer)}`
      : `the client gets ${quote(text)}, where the agent's answer is ${quote(answer)}`;
  }
  return got.attachments < intended.attachments ? "the client does not get the answer's files or data" : undefined;
}

function faultOfSdk({ answers }: StockClient, run: Run, { unknownField }: Reading): Fault | undefined {
  if (unknownField) {
    const note = answers.json(run.wire.binding).unknownFieldNote;
    const reason = `${unknownField} is not a field of A2A ${run.wire.version.id}${note ? ` (${note})` : ''}`;
    return { code: 'answer-unreadable', reason, advice: 'Move it into metadata.', isSdkLimitation: true };
  }
  const { silenceLimitMs = Infinity } = answers.http;
  if (!run.http || run.http.longestSilenceMs <= silenceLimitMs) return undefined;
  return {
    code: 'answer-slow',
    reason: `the agent is silent for longer than the client's default time-out of ${silenceLimitMs / 1000} s`,
    advice: run.isStream ? 'Send SSE comments while the task runs.' : 'Callers must raise their time-out, or stream.',
    isSdkLimitation: true,
    isTimeout: !run.isStream,
  };
}
