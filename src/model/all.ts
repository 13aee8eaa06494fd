import type { AgentOutput } from './agent.js';
import { deferred } from './async.js';
import { BranchOutputs } from './branch-outputs.js';
import { isPaused } from './task.js';

/** What `all` runs: a delegation, or a generator of your own that delegates. */
export type Branch<Result = unknown> = AsyncGenerator<AgentOutput, Result, undefined>;

/** What `all` returns: the result of each branch, in order. */
export type BranchResults<Branches extends Branch[]> = {
  [Index in keyof Branches]: Branches[Index] extends Branch<infer Result> ? Result : never;
};

/**
 * Runs delegations concurrently, and returns their outcomes in order. If one asks a question, that waits until the
 * others have finished or asked too. The caller then receives one question at a time.
 *
 * @example
 * import { type Agent, all, RemoteA2aAgent } from 'a2a-interop';
 *
 * const billing = new RemoteA2aAgent('https://billing.example.com');
 * const shipping = new RemoteA2aAgent('https://shipping.example.com');
 *
 * export const run: Agent['run'] = async function* (turn) {
 *   const [refund, parcel] = yield* all(billing.delegate(turn), shipping.delegate(turn));
 *   yield `${refund.text} ${parcel.text}`;
 * };
 */
export async function* all<Branches extends Branch[]>(...branches: Branches): Branch<BranchResults<Branches>> {
  if (!branches.every((branch) => typeof branch?.next === 'function' && Symbol.asyncIterator in branch))
    throw new TypeError('all takes delegations as its arguments, as in all(a.delegate(turn), ...others)');
  const results: unknown[] = [];
  const outputs = branches.map(() => new BranchOutputs());
  const questions = new Map<number, AgentOutput>();
  const running = new Set<number>();
  // `Promise.race` in a loop would pile up handlers on a branch that is silent for long.
  const ready: [number, Promise<IteratorResult<AgentOutput>>][] = [];
  let arrival = deferred();

  function advance(index: number): void {
    const next = (branches[index] as Branch).next();
    const arrive = () => {
      ready.push([index, next]);
      arrival.resolve();
    };
    running.add(index);
    next.then(arrive, arrive);
  }

  try {
    for (const index of branches.keys()) advance(index);
    while (running.size > 0 || questions.size > 0) {
      if (running.size === 0) {
        const first = Math.min(...questions.keys());
        yield questions.get(first) as AgentOutput;
        // A request for credentials does not end the turn.
        questions.delete(first);
        advance(first);
      }
      if (ready.length === 0) {
        arrival = deferred();
        await arrival.promise;
      }
      const [index, next] = ready.shift() as (typeof ready)[number];
      running.delete(index);
      const { done, value } = await next;
      const own = outputs[index] as BranchOutputs;
      if (done || isQuestion(value)) yield* own.close();
      if (done) results[index] = value;
      else if (isQuestion(value)) questions.set(index, value);
      else {
        yield* own.take(value);
        advance(index);
      }
    }
    return results as BranchResults<Branches>;
  } finally {
    // A branch that is busy closes at its next output, which must not hold up this one's end.
    for (const branch of branches) branch.return(undefined).catch(() => {});
  }
}

function isQuestion(output: AgentOutput): boolean {
  const state = (output as Extract<AgentOutput, { statusUpdate: object }> | undefined)?.statusUpdate?.status?.state;
  return state !== undefined && isPaused(state);
}
