import { fieldOf } from '../model/json/fields.js';
import { headOf } from '../model/parts.js';
import type { Part } from '../model/task.js';
import type { Peer } from './peer.js';

/**
 * Its client asks for this when it is made with `use_legacy=False`, if it runs on a2a-sdk 0.3.
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/agent/interceptors/new_integration_extension.py
 */
const ADK_EXTENSION = 'https://google.github.io/adk-docs/a2a/a2a-extension/';

/**
 * Google's Agent Development Kit, as a client. It keeps only the chunk that has `lastChunk`, and takes the rest as
 * partial.
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/agent/_remote_a2a_agent.py
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/converters/to_adk_event.py
 */
export const adk: Peer = {
  chunkReading: ({ message, extensions }) =>
    extensions.includes(ADK_EXTENSION) || message.parts.some(isFromAdk) ? 'last-is-whole' : undefined,
};

/**
 * It marks the parts that its user wrote, and the results of tools. In a loop or a workflow, a message may hold only
 * what other agents said, which it brings in with fixed words.
 * https://github.com/google/adk-python/blob/main/src/google/adk/flows/llm_flows/context/_fencing.py
 */
function isFromAdk({ metadata, text }: Part): boolean {
  if (fieldOf(metadata, 'is_user_input') === true || fieldOf(metadata, 'adk_type') !== undefined) return true;
  return text === 'For context:' || headOf(text).includes('For context: below is a transcript');
}
