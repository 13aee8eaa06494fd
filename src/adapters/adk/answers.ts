import { type AgentOutput, artifact } from '../../model/agent.js';
import type { Fields } from '../../model/json.js';
import { ANSWER_PREFIX } from '../../model/parts.js';
import type { Part } from '../../model/task.js';
import { toCodePart, toFilePart, toResultPart } from './parts.js';
import type { ToolActions } from './tool-actions.js';
import type { AdkEvent, GenAiPart } from './types.js';

/** A response that an agent is still streaming. */
interface Draft {
  artifactId: string;
  author: string | undefined;
  /** The text that has gone out. */
  sent: string;
  sources: Fields;
  /** Files and code wait for the whole response, which repeats them. */
  held: GenAiPart[];
}

/** Makes an artifact of each response of each agent. Thoughts, and tools' calls and results, stay private. */
export class Answers {
  hasAny = false;
  readonly #drafts = new Map<string, Draft>();
  /** The latest output of a workflow's node, if nothing has shown it. */
  #unshown: AdkEvent | undefined;

  constructor(private readonly toolActions: ToolActions) {}

  *take(event: AdkEvent): Generator<AgentOutput> {
    if (event.output !== undefined) this.#unshown = event;
    for (const output of this.#outputsOf(event)) {
      this.hasAny = true;
      this.#unshown = undefined;
      yield output;
    }
  }

  /** Ends the responses that never came as a whole. */
  *close(): Generator<AgentOutput> {
    for (const draft of this.#drafts.values()) {
      if (draft.sent) yield lastChunkOf(draft, draft.sent);
      for (const part of draft.held) yield* attachmentOf(part, draft.author);
    }
    this.#drafts.clear();
  }

  /** A workflow that ends in a tool, or in an agent in task mode, has its result in no text. */
  *workflowResult(): Generator<AgentOutput> {
    const { output, content, author } = this.#unshown ?? {};
    const tool = content?.parts?.find(
      ({ functionResponse }) => functionResponse?.response === output,
    )?.functionResponse;
    const part = toResultPart(tool?.response ? resultOf(tool.name, tool.response) : output);
    if (part) yield authored(part, 'answer', author);
  }

  *#outputsOf(event: AdkEvent): Generator<AgentOutput> {
    const parts = (event.content?.parts ?? []).filter(({ thought }) => !thought);
    // One agent may run in several branches at once.
    const speaker = JSON.stringify([event.author, event.branch, event.nodeInfo?.path]);
    const draft = this.#drafts.get(speaker) ?? newDraft(event.author);
    if (event.groundingMetadata) draft.sources.adk_grounding_metadata = event.groundingMetadata;
    if (event.citationMetadata) draft.sources.adk_citation_metadata = event.citationMetadata;

    if (event.partial) {
      this.#drafts.set(speaker, draft);
      draft.held.push(...parts.filter((part) => !isProse(part)));
      const text = proseOf(parts);
      if (text) yield appendTo(draft, text);
    } else if (parts.some((part) => isProse(part) || part.functionCall || part.functionResponse)) {
      this.#drafts.delete(speaker);
      yield* wholeResponse(draft, parts);
      yield* toolAnswersOf(event, this.toolActions);
    } else {
      // A change of state or a file may come in the middle of a response.
      if (parts.length > 0) draft.held = [];
      for (const part of parts) yield* attachmentOf(part, event.author);
    }
  }
}

function newDraft(author: string | undefined): Draft {
  return { artifactId: ANSWER_PREFIX + crypto.randomUUID(), author, sent: '', sources: {}, held: [] };
}

function isProse({ text, executableCode, codeExecutionResult }: GenAiPart): boolean {
  return Boolean(text) && !executableCode && !codeExecutionResult;
}

/** Text on either side of code or a file is two paragraphs. */
function proseOf(parts: GenAiPart[]): string {
  let prose = '';
  let isApart = false;
  for (const part of parts) {
    if (isProse(part)) prose += (prose && isApart ? '\n' : '') + part.text;
    isApart = !isProse(part) && part.text !== '';
  }
  return prose;
}

function* wholeResponse(draft: Draft, parts: GenAiPart[]): Generator<AgentOutput> {
  // If it only adds line breaks to what was streamed, that is not worth a replacement.
  const isStreamed = draft.sent === parts.flatMap((part) => (isProse(part) ? part.text : [])).join('');
  const text = (!isStreamed && proseOf(parts)) || draft.sent;
  if (text) yield lastChunkOf(draft, text);
  for (const part of parts) yield* attachmentOf(part, draft.author);
}

function appendTo(draft: Draft, text: string): AgentOutput {
  const output = update(draft, text, draft.sent !== '', false);
  draft.sent += text;
  return output;
}

/** ADK repeats streamed text as a whole. Where that differs, as after a callback or a retry, it replaces the chunks. */
function lastChunkOf(draft: Draft, whole: string): AgentOutput {
  const append = draft.sent !== '' && whole.startsWith(draft.sent);
  return update(draft, append ? whole.slice(draft.sent.length) : whole, append, true);
}

function update(
  { artifactId, author, sources }: Draft,
  text: string,
  append: boolean,
  lastChunk: boolean,
): AgentOutput {
  const name = append ? undefined : 'answer';
  const metadata = append && !lastChunk ? undefined : { adk_author: author, ...(lastChunk && sources) };
  return { artifactUpdate: { artifact: { artifactId, name, parts: [{ text }], metadata }, append, lastChunk } };
}

function* attachmentOf(source: GenAiPart, author: string | undefined): Generator<AgentOutput> {
  const part = toCodePart(source) ?? toFilePart(source);
  if (part) yield authored(part, part.filename, author);
}

/** With `skipSummarization`, no model speaks after the tools, so the result of each that set it is the answer. */
function* toolAnswersOf({ content, actions, author }: AdkEvent, byCall: ToolActions): Generator<AgentOutput> {
  if (!actions?.skipSummarization) return;
  const responses = (content?.parts ?? []).flatMap(({ functionResponse }) => functionResponse ?? []);
  const flagged = responses.filter(({ id = '' }) => !byCall.has(id) || byCall.get(id)?.skipSummarization);
  // If none set it, a plugin has set it on the whole event.
  for (const { id = '', name, response } of flagged.length > 0 ? flagged : responses) {
    if (!response || actions.requestedAuthConfigs?.[id] || actions.requestedToolConfirmations?.[id]) continue;
    const part = toResultPart(resultOf(name, response));
    if (part) yield authored(part, name, author);
  }
}

/** ADK wraps a plain value in `result`, and an exception's text, which is not for the caller, in `error`. */
function resultOf(tool: string | undefined, response: Fields): unknown {
  const [wrapper, ...others] = Object.keys(response);
  if (others.length > 0) return response;
  if (wrapper === 'error') throw new Error(`The tool ${tool} failed: ${response.error}`);
  return wrapper === 'result' ? response.result : response;
}

function authored(part: Part, name: string | undefined, author: string | undefined): AgentOutput {
  return artifact(part, { name, metadata: { adk_author: author } });
}
