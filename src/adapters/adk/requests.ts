import { type AgentOutput, inputRequired, type RunContext } from '../../model/agent.js';
import type { Part, Task } from '../../model/task.js';
import { fieldAt, withoutSecrets } from './credentials.js';
import { markedPart } from './parts.js';
import {
  type AdkEvent,
  type FunctionCall,
  isFrameworkCall,
  REQUEST_CONFIRMATION,
  REQUEST_CREDENTIAL,
  type RunConfig,
} from './types.js';

/** Follows the calls that a session's agents leave for the caller to answer. */
export class Requests {
  /** All that the session has had, by id. */
  readonly #known = new Map<string, FunctionCall>();
  /** Those of the latest run. */
  readonly #open = new Map<string, FunctionCall>();
  /** Those that have had a response: the caller's, or a long-running tool's first, such as a ticket's number. */
  readonly #responded = new Set<string>();

  constructor(
    earlier: AdkEvent[],
    private readonly config: RunConfig,
  ) {
    let run: string | undefined;
    for (const event of earlier) {
      // Within a run, a workflow also writes its nodes' inputs as the user.
      if (event.author === 'user' && event.invocationId !== run) {
        run = event.invocationId;
        this.#open.clear();
      }
      this.note(event);
    }
  }

  get open(): FunctionCall[] {
    return [...this.#open.values()];
  }

  /** What the turn's message must answer. ADK's own requests hold up the conversation, and a tool's only its task. */
  waitingFor({ task, state }: RunContext): FunctionCall[] {
    const reopened = state.adkUnanswered as string[] | undefined;
    if (reopened) return reopened.flatMap((id) => this.#known.get(id) ?? []);
    const asked = askedBy(task).flatMap((id) => this.#known.get(id) ?? []);
    // A confirmation that no caller can give would hold up the conversation for good.
    const blocking = this.open.filter(
      (call) =>
        isFrameworkCall(call) && (call.name !== REQUEST_CONFIRMATION || this.config.allowRemoteToolConfirmation),
    );
    return [...new Set([...asked, ...blocking])].filter(({ id }) => !this.#responded.has(id));
  }

  /** Whether the task waits for a call that the session does not have, as when it was in memory before a restart. */
  hasLost({ task }: RunContext): boolean {
    return askedBy(task).some((id) => !this.#known.has(id));
  }

  /** A long-running tool's call takes results at any time, and any number of them. */
  toolCall(id: string): FunctionCall | undefined {
    const call = this.#known.get(id);
    return call && !isFrameworkCall(call) ? call : undefined;
  }

  beginRun({ state }: RunContext): void {
    delete state.adkUnanswered;
    this.#open.clear();
  }

  /** ADK has refused the answer to these, though the session shows it. */
  reopen({ state }: RunContext, calls: FunctionCall[]): void {
    state.adkUnanswered = calls.map(({ id }) => id);
  }

  note(event: AdkEvent): void {
    if (event.partial) return;
    for (const id of this.#enclosingCalls(event)) this.#open.delete(id);
    for (const { functionCall, functionResponse } of event.content?.parts ?? []) {
      if (functionResponse?.id) this.#responded.add(functionResponse.id);
      const { id, name = '', args = {} } = functionCall ?? {};
      if (!id) continue;
      const call = { id, name, args };
      if (!(isFrameworkCall(call) || event.longRunningToolIds?.includes(id) || this.config.pauseOnToolCalls)) continue;
      // A tool that waits for a confirmation or credentials has not started, so it has no result to ask for.
      if (isFrameworkCall(call))
        this.#open.delete(String(fieldAt(args, 'originalFunctionCall', 'id') ?? fieldAt(args, 'functionCallId')));
      this.#known.set(id, call);
      this.#open.set(id, call);
      // A workflow that asks again uses the same id.
      this.#responded.delete(id);
    }
  }

  /** Whether the event comes from a workflow that an agent has called as a tool. */
  isInsideTool(event: AdkEvent): boolean {
    return this.#enclosingCalls(event).length > 0;
  }

  /**
   * ADK marks the call of such a workflow as long-running, but answers it itself. It runs in the branch `name@id`.
   * https://github.com/google/adk-js/blob/main/core/src/workflow/nodes/node_tool.ts
   */
  #enclosingCalls({ branch = '' }: AdkEvent): string[] {
    return [...branch.matchAll(/([^.@]+)@([^.@]+)/g)].flatMap(([, name, id = '']) =>
      this.#known.get(id)?.name === name ? id : [],
    );
  }
}

function askedBy(task: Task | undefined): string[] {
  const calls = task?.status.message?.parts.filter(({ metadata }) => metadata?.adk_type === 'function_call') ?? [];
  return calls.map(({ data }) => String(fieldAt(data, 'id')));
}

/** Pauses the task: the calls as ADK's own server sends them, and then their questions for a client that shows text. */
export function ask(calls: FunctionCall[], problem?: string): AgentOutput {
  const shown = calls.map((call) =>
    call.name === REQUEST_CREDENTIAL ? { ...call, args: withoutSecrets(call.args) } : call,
  );
  const parts: Part[] = shown.map((call) => markedPart('function_call', call, { adk_is_long_running: true }));
  if (problem) parts.push({ text: problem, metadata: { validation_error: true } });
  return inputRequired([...parts, ...shown.map(questionOf)]);
}

function questionOf({ name, args }: FunctionCall): string {
  if (name === REQUEST_CREDENTIAL) {
    const authUri = fieldAt(args, 'authConfig', 'exchangedAuthCredential', 'oauth2', 'authUri');
    if (authUri) return `Sign in at ${authUri}`;
  }
  const question = name === REQUEST_CONFIRMATION ? fieldAt(args, 'toolConfirmation', 'hint') : args.message;
  if (typeof question === 'string' && question && isFrameworkCall({ name })) return question;
  const options = choicesOf({ name, args });
  return options ? `Choose one of: ${options.join(', ')}` : `The agent is waiting for a response to ${name}`;
}

/** The options of ADK's `getUserChoiceTool`. */
export function choicesOf({ name, args }: Omit<FunctionCall, 'id'>): unknown[] | undefined {
  return name === 'get_user_choice' && Array.isArray(args.options) ? args.options : undefined;
}
