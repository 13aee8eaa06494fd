import { stringifyJson } from '../../model/json/stringify.js';
import { type Fields, isObject, type Loose } from '../../model/json.js';
import type { Part } from '../../model/task.js';
import type { AiSdkToolContent, ToolCall } from './types.js';

/** A tool call that waits for the caller's decision. */
export interface Approval extends ToolCall {
  approvalId: string;
  /** Why the server's policy asks. */
  reason?: string;
}

export interface Reply {
  /** The content of the tool message that tells the SDK each decision. */
  content: AiSdkToolContent[];
  isAnyApproved: boolean;
  /** What the caller sent besides its decisions. */
  otherParts: Part[];
}

interface Decision {
  approved: boolean;
  reason?: string;
}

const REQUEST = 'tool-approval-request';
const YES = /^(yes|y|approve|approved)[.!]?$/i;
const NO = /^(no|n|deny|denied)[.!]?$/i;
const DENIED = 'The user denied this call.';
const UNCLEAR = 'The user gave no clear yes or no, so this call was not run.';

/** The question, as text for a person and as a data part for each call. */
export function toQuestion(approvals: Approval[]): Loose<Part>[] {
  const lines = approvals.map(
    ({ toolName, input, reason }) => `Approve ${toolName}(${stringifyJson(input)})?${reason ? ` ${reason}` : ''}`,
  );
  return [
    { text: [...lines, 'Answer yes or no.'].join('\n') },
    ...approvals.map((approval) => ({ data: { type: REQUEST, ...shownOf(approval) } })),
  ];
}

export function isApprovalRequest({ data }: Part): boolean {
  return isObject(data) && data.type === REQUEST;
}

/** A call is approved only if a data part or a plain yes approves it, and nothing denies it. */
export function readReply(approvals: Approval[], parts: Part[]): Reply {
  const texts = parts.flatMap(({ text }) => text?.trim() || []);
  const answers = parts.flatMap(({ data }) => (isAnswer(data) ? [data] : []));
  // Other words or data may hold a condition, as in "yes", "but only half".
  const isPlainYes = texts.length > 0 && texts.every((text) => YES.test(text)) && !parts.some(hasData);
  const hasNo = texts.some((text) => NO.test(text));

  function decide(approval: Approval): Decision {
    const own = answers.filter(({ approvalId = approval.approvalId }) => approvalId === approval.approvalId);
    const denial = own.find(({ approved }) => approved === false);
    if (denial || hasNo)
      return { approved: false, reason: typeof denial?.reason === 'string' ? denial.reason : DENIED };
    const approved = isPlainYes || (own.length > 0 && own.every((answer) => approves(answer, approval)));
    return approved ? { approved } : { approved, reason: UNCLEAR };
  }

  const decided = approvals.map((approval) => ({ approval, decision: decide(approval) }));
  const isAnyApproved = decided.some(({ decision }) => decision.approved);
  const content = decided.flatMap(({ approval, decision }): AiSdkToolContent[] => {
    const { approvalId, toolCallId, toolName, providerExecuted } = approval;
    const response = { type: 'tool-approval-response', approvalId, ...decision, providerExecuted } as const;
    if (decision.approved || providerExecuted) return [response];
    // The SDK adds this result itself only while the decision is in the last message.
    const output = { type: 'execution-denied', reason: decision.reason } as const;
    return [response, { type: 'tool-result', toolCallId, toolName, output }];
  });
  const isDecision = ({ text, data }: Part) =>
    text === undefined ? isAnswer(data) : (isAnyApproved && YES.test(text.trim())) || NO.test(text.trim());
  return { content, isAnyApproved, otherParts: parts.filter((part) => !isDecision(part)) };
}

/** An answer may repeat the request. If it says anything else, such as other arguments, it is about some other call. */
function approves({ approved, type: _, reason: __, ...repeated }: Fields, approval: Approval): boolean {
  const shown: Fields = shownOf(approval);
  return approved === true && Object.keys(repeated).every((key) => isSame(repeated[key], shown[key]));
}

function isSame(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other)) return isSame({ ...one }, { ...other });
  if (!isObject(one) || !isObject(other)) return one === other;
  const keys = Object.keys(one);
  return keys.length === Object.keys(other).length && keys.every((key) => isSame(one[key], other[key]));
}

function shownOf({ approvalId, toolName, input, reason }: Approval) {
  return { approvalId, toolName, input, reason };
}

function isAnswer(data: unknown): data is Fields {
  return isObject(data) && 'approved' in data;
}

function hasData({ data }: Part): boolean {
  return data !== undefined;
}
