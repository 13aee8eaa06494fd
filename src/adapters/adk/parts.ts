import { bytesToBase64 } from '../../model/file-bytes.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { encodeUtf8 } from '../../model/json/utf8.js';
import type { JsonObject, JsonValue } from '../../model/json.js';
import type { Part } from '../../model/task.js';
import { isBase64 } from '../../wire/base64.js';
import type { GenAiPart } from './types.js';

export function toGenAiPart({ text, raw, url, data, mediaType: mimeType }: Part): GenAiPart {
  if (raw !== undefined) return { inlineData: { data: raw, mimeType } };
  if (url !== undefined) return { fileData: { fileUri: url, mimeType } };
  return { text: text ?? stringifyJson(data) };
}

/** Data, marked as ADK marks it. https://github.com/google/adk-js/blob/main/core/src/a2a/part_converter_utils.ts */
export function markedPart(type: string, data: object, metadata?: JsonObject): Part {
  return { data: data as JsonObject, metadata: { adk_type: type, ...metadata } };
}

/** ADK's own code executors put a result's output in the part's `text`, where a model's has it in `output`. */
export function toCodePart({ text, executableCode, codeExecutionResult: result }: GenAiPart): Part | undefined {
  if (executableCode) return markedPart('executable_code', executableCode);
  return result && markedPart('code_execution_result', { ...result, output: result.output ?? text });
}

export function toFilePart({ inlineData, fileData }: GenAiPart): Part | undefined {
  if (fileData?.fileUri) return { url: fileData.fileUri, mediaType: fileData.mimeType, filename: fileData.displayName };
  if (inlineData?.data === undefined) return undefined;
  const { data, mimeType: mediaType, displayName: filename } = inlineData;
  // A text file that executed code has written is saved as it is, in the field for base64.
  return { raw: isBase64(data) ? data : textToBase64(data), mediaType, filename };
}

export function textToBase64(text: string): string {
  return bytesToBase64(encodeUtf8(text));
}

/** What a tool or a node has returned. */
export function toResultPart(value: unknown): Part | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  return typeof value === 'string' ? { text: value } : { data: value as JsonValue };
}
