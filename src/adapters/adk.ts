import { type Agent, type AgentCardInput, failed, type RunContext, rejected } from '../model/agent.js';
import { delegatorOf } from '../model/delegation.js';
import { Answers } from './adk/answers.js';
import { Failures } from './adk/failures.js';
import { readReply, schemaMismatchOf } from './adk/replies.js';
import { ask, Requests } from './adk/requests.js';
import { SavedFiles } from './adk/saved-files.js';
import { openSession } from './adk/sessions.js';
import { watchToolActions } from './adk/tool-actions.js';
import type { AdkRunner, RunConfig } from './adk/types.js';

export type { AdkEvent, AdkRunner, GenAiPart } from './adk/types.js';

/** The options of `fromAdk`. */
export interface AdkOptions {
  /** Fields for the agent's card. Default: the ADK agent's name and description. */
  card?: Partial<AgentCardInput>;
  /** ADK's `RunConfig`, for each run. Default: ADK's own defaults. */
  runConfig?: object;
  /**
   * The ADK user of a turn, who owns `user:` state, `user:` artifacts and memory. Default: a hash of the caller and
   * tenant, or a user for each conversation if the caller is anonymous.
   */
  userId?(turn: RunContext): string;
  /**
   * Whether to send the caller a file that the agent has saved with ADK's artifact service. Default: every file is
   * sent.
   */
  sendsArtifact?(filename: string): boolean;
}

/**
 * Turns a Google ADK runner into an `Agent`. Each conversation of each caller has its own ADK session.
 *
 * @example
 * import { InMemoryRunner, LlmAgent } from '@google/adk';
 * import { fromAdk, toA2a } from 'a2a-interop/server';
 *
 * const agent = new LlmAgent({ name: 'helper', description: 'Answers questions', model: 'gemini-2.5-flash' });
 * await toA2a(fromAdk(new InMemoryRunner({ agent }))).listen(8080);
 */
export function fromAdk(runner: AdkRunner, options: AdkOptions = {}): Agent {
  const { name, description } = runner.agent;
  return {
    card: { name, description: description || name, ...options.card },
    async *run(turn) {
      // `remoteDelivered` is what makes ADK refuse a tool approval from a peer. It goes last, so nothing unsets it.
      const runConfig: RunConfig = { ...options.runConfig, remoteDelivered: true };
      const open = () => openSession(runner, turn, options.userId?.(turn));
      const { key, events: earlier } = await open();
      let requests = new Requests(earlier, runConfig);
      if (requests.waitingFor(turn).length > 0) {
        // Another task of the conversation may be answering the same call, and each approval would run its tool.
        await delegatorOf(turn).lock('adk');
        requests = new Requests((await open()).events, runConfig);
      }
      if (requests.hasLost(turn)) return failed('The agent no longer has the session in which it asked this question');
      const waiting = requests.waitingFor(turn);
      const reply = readReply(turn.message.parts, waiting, requests, runConfig);
      if ('refusal' in reply) return reply.refusal;
      if ('problem' in reply) return waiting.length > 0 ? ask(waiting, reply.problem) : rejected(reply.problem);

      const answers = new Answers(watchToolActions(runner, turn.signal));
      const files = new SavedFiles(runner, key, options.sendsArtifact);
      const failures = new Failures();
      const { userId, sessionId } = key;
      const newMessage = { role: 'user', parts: reply.parts };
      requests.beginRun(turn);
      try {
        const events = runner.runAsync({ userId, sessionId, newMessage, runConfig, abortSignal: turn.signal });
        for await (const event of events) {
          requests.note(event);
          if (!requests.isInsideTool(event)) yield* answers.take(event);
          yield* files.take(event);
          if (failures.note(event)) break;
        }
      } catch (error) {
        const mismatch = schemaMismatchOf(error);
        if (!mismatch || waiting.length === 0) throw error;
        requests.reopen(turn, waiting);
        return ask(waiting, mismatch);
      }

      yield* answers.close();
      const reason = failures.reason(answers.hasAny || files.hasAny || requests.open.length > 0);
      if (reason) return failed(reason);
      if (requests.open.length > 0) return ask(requests.open);
      yield* answers.workflowResult();
    },
  };
}
