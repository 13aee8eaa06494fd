export { type ModelMessagesOptions, toModelMessages } from './messages.js';
export { fromAiSdk } from './stream.js';
export { type AiSdkRemote, type AiSdkTool, type AiSdkToolOptions, toAiSdkTool } from './tool.js';
export type { AiSdkToolInput, AiSdkToolSchema } from './tool-input.js';
export type { AiSdkToolOutput } from './tool-output.js';
export type { AiSdkContent, AiSdkMessage, AiSdkResult, AiSdkToolContent } from './types.js';
