import type { HistoryOptions, RunContext } from '../../model/agent.js';
import { AGENT_FAILED } from '../../model/events.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { appendParts } from '../../model/parts.js';
import { isFromUser, type Message, type Part, textOf } from '../../model/task.js';
import { isApprovalRequest, readReply } from './approvals.js';
import { isFile, mediaTypeOf, textOfFile } from './files.js';
import { type Pause, readPause } from './pause.js';
import { historyOf, sessionOf } from './session.js';
import type { AiSdkContent, AiSdkMessage } from './types.js';

/** The options of `toModelMessages`. */
export interface ModelMessagesOptions extends HistoryOptions {
  /** The media types that the model takes as files. Default: `image/*`, `audio/*`, `video/*` and `application/pdf`. */
  fileTypes?: readonly string[];
  /**
   * Also passes the files that the caller gave by URL. The AI SDK may then download them, and version 7 does not check
   * which address a host name resolves to. Default false: the model sees only the URL.
   */
  fileUrls?: boolean;
}

const FILE_TYPES = ['image/*', 'audio/*', 'video/*', 'application/pdf'];

/**
 * Loads this caller's conversation as the Vercel AI SDK's `messages`, ending with the current message. If that message
 * answers a request for tool approval from `fromAiSdk`, the result also has the model's steps so far and the caller's
 * decisions. See `fromAiSdk` for an example.
 */
export async function toModelMessages(turn: RunContext, options: ModelMessagesOptions = {}): Promise<AiSdkMessage[]> {
  const history = await (options.limit === undefined ? historyOf(turn) : turn.history({ limit: options.limit }));
  const paused = readPause(turn);
  const transcript = paused
    ? { turns: paused.turns + 1, steps: resume(paused, turn.message.parts, options) }
    : { turns: 1, steps: [] };
  sessionOf(turn).transcript = transcript;
  if (!paused) return [...fromHistory(history, options), toUserMessage(turn.message.parts, options)];

  // From the request on, the steps have more than the history does. The request may be older than the history's limit.
  const start = history.filter(isFromUser).at(-paused.turns);
  const request = start ?? turn.task?.history?.filter(isFromUser).at(-paused.turns);
  return [
    ...fromHistory(history.slice(0, start ? history.indexOf(start) : 0), options),
    toUserMessage(request?.parts ?? [], options),
    ...transcript.steps,
  ];
}

function resume({ steps, approvals }: Pause, parts: Part[], options: ModelMessagesOptions): AiSdkMessage[] {
  if (approvals.length === 0) return [...steps, toUserMessage(parts, options)];
  const { content, isAnyApproved, otherParts } = readReply(approvals, parts);
  const decisions: AiSdkMessage = { role: 'tool', content };
  const said = otherParts.length > 0 ? [toUserMessage(otherParts, options)] : [];
  if (!isAnyApproved) return [...steps, decisions, ...said];
  // The SDK runs an approved tool only if the decision comes last, and nothing may stand between a call and its result.
  const asking = steps.findLastIndex(({ role }) => role === 'assistant');
  return [...steps.slice(0, asking), ...said, ...steps.slice(asking), decisions];
}

function fromHistory(history: Message[], options: ModelMessagesOptions): AiSdkMessage[] {
  const messages: { role: 'user' | 'assistant'; content: AiSdkContent[] }[] = [];
  // A link may expire, and a provider may refuse a file. Either would fail every later turn of the conversation.
  const threw = new Set(
    history.filter((said) => !isFromUser(said) && textOf(said) === AGENT_FAILED).map(({ taskId }) => taskId),
  );
  for (const message of history) {
    const fileTypes = threw.has(message.taskId) ? [] : (options.fileTypes ?? FILE_TYPES);
    const last = messages.at(-1);
    if (isFromUser(message)) messages.push(toUserMessage(message.parts, { fileTypes }));
    else if (last?.role === 'assistant') addAnswer(last.content, message, fileTypes);
    else messages.push({ role: 'assistant', content: addAnswer([], message, fileTypes) });
  }
  return messages.filter(({ content }) => content.length > 0);
}

/** Adds one artifact or status message to all that the agent gave for a request. */
function addAnswer(content: AiSdkContent[], { parts }: Message, fileTypes: readonly string[]): AiSdkContent[] {
  for (const part of appendParts([], parts)) {
    if (part.text === '' || isApprovalRequest(part)) continue;
    // Most providers drop an assistant's files. Those that make images read them back.
    if (isFile(part) && mediaTypeOf(part).startsWith('image/') && isTaken(part, { fileTypes }))
      content.unshift(toContent(part, { fileTypes }));
    const text = toText(part);
    const last = content.at(-1);
    if (last?.type !== 'text') content.push({ type: 'text', text });
    // A question that was streamed is also the status message.
    else if (!`\n${last.text}`.endsWith(`\n${text}`)) last.text += `\n\n${text}`;
  }
  return content;
}

function toUserMessage(parts: Part[], options: ModelMessagesOptions): { role: 'user'; content: AiSdkContent[] } {
  const content = parts.filter(({ text }) => text !== '').map((part) => toContent(part, options));
  // Providers refuse a message with nothing in it.
  return { role: 'user', content: content.length > 0 ? content : [{ type: 'text', text: '[Empty message]' }] };
}

function toContent(part: Part, options: ModelMessagesOptions): AiSdkContent {
  const data = part.raw ?? part.url;
  if (data === undefined || !isTaken(part, options)) return { type: 'text', text: toText(part) };
  return { type: 'file', data, mediaType: mediaTypeOf(part), ...(part.filename && { filename: part.filename }) };
}

function isTaken(file: Part, { fileTypes = FILE_TYPES, fileUrls }: ModelMessagesOptions): boolean {
  if (file.url !== undefined && !(fileUrls && /^https?:\/\//i.test(file.url))) return false;
  const type = mediaTypeOf(file);
  return [type, `${type.split('/')[0]}/*`, '*/*'].some((pattern) => fileTypes.includes(pattern));
}

function toText(part: Part): string {
  if (!isFile(part)) return part.text ?? stringifyJson(part.data);
  const label = stringifyJson({ name: part.filename, mediaType: part.mediaType, url: part.url });
  const text = textOfFile(part);
  return text === undefined ? `[File ${label}]` : `[File ${label}]\n${text}`;
}
