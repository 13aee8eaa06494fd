import { isObject } from '../../model/json.js';
import { type FileCatalog, mediaTypeOf } from './files.js';

/** The arguments with which a model calls a tool from `toAiSdkTool`. */
export interface AiSdkToolInput {
  /** The text to send to the remote agent. */
  message: string;
  /** The names of the conversation's files to send with it. */
  files?: string[];
}

/** The tool's input schema, as a Standard Schema that AI SDK 6 and 7 both accept. https://standardschema.dev */
export interface AiSdkToolSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: unknown; readonly output: AiSdkToolInput };
    validate(value: unknown): { value: AiSdkToolInput } | { issues: { message: string }[] };
    readonly jsonSchema: { input(): Record<string, unknown>; output(): Record<string, unknown> };
  };
}

const MAX_LISTED_FILES = 20;

export function toolInputSchema(catalog: FileCatalog): AiSdkToolSchema {
  // The SDK asks again at each step, by when another agent may have added a file.
  function jsonSchema(): Record<string, unknown> {
    const message = {
      type: 'string',
      description: 'The request, or the answer to its question. It cannot see this conversation.',
    };
    const listed = catalog.entries
      .slice(-MAX_LISTED_FILES)
      .map(([name, file]) => ({ name, mediaType: mediaTypeOf(file).slice(0, 100) }));
    const description = `The names of the files to send. It gets no others. Oldest first, there are: ${JSON.stringify(listed)}`;
    const files = { type: 'array', items: { type: 'string' }, description };
    return { type: 'object', properties: listed.length > 0 ? { message, files } : { message }, required: ['message'] };
  }
  return {
    '~standard': { version: 1, vendor: 'a2a-interop', validate, jsonSchema: { input: jsonSchema, output: jsonSchema } },
  };
}

function validate(value: unknown): ReturnType<AiSdkToolSchema['~standard']['validate']> {
  const { message, files } = isObject(value) ? value : ({} as Record<string, unknown>);
  if (typeof message !== 'string' || message.trim() === '')
    return { issues: [{ message: 'message must be some text' }] };
  if (files === undefined || files === null) return { value: { message } };
  if (Array.isArray(files) && files.every((name) => typeof name === 'string')) return { value: { message, files } };
  return { issues: [{ message: 'files must be a list of names' }] };
}
