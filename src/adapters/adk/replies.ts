import { type AgentOutput, failed } from '../../model/agent.js';
import { type Fields, isObject } from '../../model/json.js';
import { type Part, textOf } from '../../model/task.js';
import { completeCredentials } from './credentials.js';
import { toGenAiPart } from './parts.js';
import { choicesOf, type Requests } from './requests.js';
import {
  type FunctionCall,
  type GenAiPart,
  REQUEST_CONFIRMATION,
  REQUEST_CREDENTIAL,
  REQUEST_INPUT,
  type RunConfig,
} from './types.js';

// The words of `plainTextToolConfirmation`.
// https://github.com/google/adk-js/blob/main/core/src/agents/processors/request_confirmation_llm_request_processor.ts
const YES = /^(y|yes|true|ok|okay|approved?|confirm(ed)?)$/i;
const NO = /^(n|no|false|deny|denied|reject(ed)?|cancel(led)?)$/i;

const NO_CONFIRMATIONS =
  'The tool did not run: this agent takes no confirmations from callers. Its operator can set allowRemoteToolConfirmation.';

/** The message for ADK, or a mistake that the caller can mend, or the end of the task. */
export type Reply = { parts: GenAiPart[] } | { problem: string } | { refusal: AgentOutput };

/** Reads the caller's message, which must answer each call that is `waiting`. */
export function readReply(message: Part[], waiting: FunctionCall[], requests: Requests, config: RunConfig): Reply {
  const only = waiting.length === 1 ? waiting[0] : undefined;
  if (only && message.every(({ text }) => text !== undefined)) {
    if (only.name === REQUEST_INPUT) return { parts: message.map(toGenAiPart) };
    const response = responseIn(textOf({ parts: message }).trim(), only, config);
    if (response) return { parts: [toResponsePart(only, response)] };
  }

  const parts: GenAiPart[] = [];
  for (const part of message) {
    if (part.metadata?.adk_type !== 'function_response') {
      parts.push(toGenAiPart(part));
      continue;
    }
    const { id, response } = isObject(part.data) ? part.data : ({} as Fields);
    if (typeof id !== 'string' || !isObject(response))
      return { problem: 'A function_response needs the id of its call, and an object as its response' };
    const call = waiting.find((call) => call.id === id) ?? requests.toolCall(id);
    if (!call) return { problem: 'No function call is waiting for a response with that id' };
    // ADK would ignore it, and let the model go on as if the tool had run.
    if (call.name === REQUEST_CONFIRMATION && !config.allowRemoteToolConfirmation)
      return { refusal: failed(NO_CONFIRMATIONS) };
    parts.push(toResponsePart(call, response));
  }
  const missing = waiting.find(({ id }) => !parts.some(({ functionResponse }) => functionResponse?.id === id));
  return missing ? { problem: `No input provided for function call id ${missing.id}` } : { parts };
}

/** The response that plain text stands for, where it can mean only one thing. */
function responseIn(text: string, call: FunctionCall, config: RunConfig): Fields | undefined {
  if (choicesOf(call)?.includes(text)) return { result: text };
  const takesWords = config.allowRemoteToolConfirmation && config.plainTextToolConfirmation;
  if (call.name !== REQUEST_CONFIRMATION || !takesWords) return undefined;
  return YES.test(text) || NO.test(text) ? { confirmed: YES.test(text) } : undefined;
}

/** The name is the call's own, since ADK goes by the name to keep credentials from the model. */
function toResponsePart({ id, name, args }: FunctionCall, given: Fields): GenAiPart {
  const response = name === REQUEST_CREDENTIAL ? completeCredentials(args, given) : given;
  return { functionResponse: { id, name, response } };
}

/**
 * ADK throws a plain `Error` for an answer that does not fit the schema of the request, and waits for another.
 * https://github.com/google/adk-js/blob/main/core/src/workflow/utils/hitl_utils.ts
 */
export function schemaMismatchOf(error: unknown): string | undefined {
  return error instanceof Error && error.message.startsWith("The reply to interrupt '") ? error.message : undefined;
}
