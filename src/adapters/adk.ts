import { type Agent, type AgentCardInput, type AgentOutput, artifact, inputRequired } from '../model/agent.js';
import { stringifyJson } from '../model/json/stringify.js';
import { isObject, type JsonObject } from '../model/json.js';
import type { Part } from '../model/task.js';

export interface GenAiPart {
  text?: string;
  thought?: boolean;
  inlineData?: { data?: string; mimeType?: string };
  fileData?: { fileUri?: string; mimeType?: string };
  functionCall?: { id?: string };
  functionResponse?: { id?: string };
}

export interface AdkEvent {
  content?: { parts?: GenAiPart[] };
  partial?: boolean;
  errorCode?: string;
  errorMessage?: string;
  longRunningToolIds?: string[];
}

/** An ADK `Runner`, as far as this adapter uses it. */
export interface AdkRunner {
  appName: string;
  agent: { name: string; description?: string };
  sessionService: {
    getOrCreateSession(request: { appName: string; userId: string; sessionId: string }): Promise<unknown>;
  };
  runAsync(request: {
    userId: string;
    sessionId: string;
    newMessage: { role: string; parts: GenAiPart[] };
    runConfig?: object;
    abortSignal?: AbortSignal;
  }): AsyncIterable<AdkEvent>;
}

export interface AdkOptions {
  /** Default: the ADK agent's name and description. */
  card?: Partial<AgentCardInput>;
  /** ADK's `RunConfig`. */
  runConfig?: object;
}

/** A Google ADK runner as an agent. A context is a session, and each caller has its own. */
export function fromAdk(runner: AdkRunner, { card, runConfig }: AdkOptions = {}): Agent {
  const { appName, agent, sessionService } = runner;
  return {
    card: { name: agent.name, description: agent.description || agent.name, ...card },
    async *run({ message, contextId: sessionId, caller, tenant, signal }) {
      const userId = JSON.stringify([caller?.issuer, caller?.id, tenant]);
      await sessionService.getOrCreateSession({ appName, userId, sessionId });
      const newMessage = { role: 'user', parts: message.parts.map(toGenAi) };
      // `remoteDelivered` is what makes ADK refuse a tool approval from a peer. It goes last, so nothing unsets it.
      const events = runner.runAsync({
        userId,
        sessionId,
        newMessage,
        runConfig: { ...runConfig, remoteDelivered: true },
        abortSignal: signal,
      });

      const requests: Part[] = [];
      let hasStreamed = false;
      for await (const { content, partial, errorCode, errorMessage, longRunningToolIds = [] } of events) {
        if (errorCode || errorMessage) throw new Error(`The model failed: ${errorCode} ${errorMessage}`);
        const parts = (content?.parts ?? []).filter(({ thought }) => !thought);
        for (const part of parts) {
          // After partial events, ADK sends their text again as a whole.
          if (part.text && (partial || !hasStreamed)) yield part.text;
          if (!partial) yield* files(part);
          if (!partial && longRunningToolIds.includes(part.functionCall?.id ?? ''))
            requests.push({
              data: part.functionCall as JsonObject,
              metadata: { adk_type: 'function_call', adk_is_long_running: true },
            });
        }
        if (parts.some(({ text }) => text)) hasStreamed = partial === true;
      }
      if (requests.length > 0) yield inputRequired(requests);
    },
  };
}

function toGenAi({ text, raw, url, data, mediaType: mimeType, metadata }: Part): GenAiPart {
  if (raw !== undefined) return { inlineData: { data: raw, mimeType } };
  if (url !== undefined) return { fileData: { fileUri: url, mimeType } };
  if (metadata?.adk_type === 'function_response' && isObject(data)) return { functionResponse: data };
  return { text: text ?? stringifyJson(data) };
}

function* files({ inlineData, fileData }: GenAiPart): Generator<AgentOutput> {
  if (inlineData?.data) yield artifact({ raw: inlineData.data, mediaType: inlineData.mimeType });
  if (fileData?.fileUri) yield artifact({ url: fileData.fileUri, mediaType: fileData.mimeType });
}
