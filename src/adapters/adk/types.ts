// ADK's types, as far as the adapter uses them, so that the package need not depend on it.

/** The fields of a Google Gen AI `Part` that `fromAdk` uses. */
export interface GenAiPart {
  text?: string;
  thought?: boolean;
  inlineData?: { data?: string; mimeType?: string; displayName?: string };
  fileData?: { fileUri?: string; mimeType?: string; displayName?: string };
  functionCall?: { id?: string; name?: string; args?: Record<string, unknown> };
  functionResponse?: { id?: string; name?: string; response?: Record<string, unknown> };
  executableCode?: { code?: string };
  codeExecutionResult?: { output?: string };
}

/** The fields of an ADK `Event` that `fromAdk` uses. */
export interface AdkEvent {
  invocationId?: string;
  author?: string;
  branch?: string;
  content?: { parts?: GenAiPart[] };
  partial?: boolean;
  errorCode?: string;
  errorMessage?: string;
  finishReason?: string;
  longRunningToolIds?: string[];
  groundingMetadata?: object;
  citationMetadata?: object;
  /** Where in a workflow the event comes from. */
  nodeInfo?: { path?: string };
  /** The result of a workflow's node. */
  output?: unknown;
  actions?: {
    skipSummarization?: boolean;
    artifactDelta?: Record<string, number>;
    requestedAuthConfigs?: Record<string, unknown>;
    requestedToolConfirmations?: Record<string, unknown>;
  };
}

/** The members of an ADK `Runner` that `fromAdk` uses. Pass a real one, such as an `InMemoryRunner`. */
export interface AdkRunner {
  appName: string;
  agent: { name: string; description?: string };
  sessionService: {
    getSession(request: {
      appName: string;
      userId: string;
      sessionId: string;
    }): Promise<{ events: AdkEvent[] } | undefined>;
    getOrCreateSession(request: { appName: string; userId: string; sessionId: string }): Promise<unknown>;
  };
  pluginManager?: { getPlugin(name: string): unknown; registerPlugin(plugin: object): void };
  artifactService?: {
    loadArtifact(request: {
      appName: string;
      userId: string;
      sessionId: string;
      filename: string;
      version?: number;
    }): Promise<GenAiPart | undefined>;
  };
  runAsync(request: {
    userId: string;
    sessionId: string;
    newMessage: { role: string; parts: GenAiPart[] };
    runConfig?: object;
    abortSignal?: AbortSignal;
  }): AsyncIterable<AdkEvent>;
}

export interface SessionKey {
  appName: string;
  userId: string;
  sessionId: string;
}

export interface RunConfig {
  remoteDelivered: boolean;
  allowRemoteToolConfirmation?: boolean;
  plainTextToolConfirmation?: boolean;
  pauseOnToolCalls?: boolean;
}

export interface FunctionCall {
  id: string;
  name: string;
  args: Record<string, unknown>;
}

// The calls with which ADK itself asks the user for something.
// https://github.com/google/adk-js/blob/main/core/src/agents/framework_function_calls.ts
export const REQUEST_CONFIRMATION = 'adk_request_confirmation';
export const REQUEST_CREDENTIAL = 'adk_request_credential';
export const REQUEST_INPUT = 'adk_request_input';

export function isFrameworkCall({ name }: { name?: string }): boolean {
  return name === REQUEST_CONFIRMATION || name === REQUEST_CREDENTIAL || name === REQUEST_INPUT;
}
