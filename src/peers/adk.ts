import type { Peer } from './peer.js';

/**
 * Its client asks for this when it is made with `use_legacy=False`, if it runs on a2a-sdk 0.3.
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/agent/interceptors/new_integration_extension.py
 */
const ADK_EXTENSION = 'https://google.github.io/adk-docs/a2a/a2a-extension/';

/**
 * Google's Agent Development Kit, as a client. It marks the parts that its user wrote, and keeps only the chunk that
 * has `lastChunk`, taking the rest as partial.
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/agent/_remote_a2a_agent.py
 * https://github.com/google/adk-python/blob/main/src/google/adk/a2a/converters/to_adk_event.py
 */
export const adk: Peer = {
  chunkReading: ({ message, extensions }) =>
    extensions.includes(ADK_EXTENSION) || message.parts.some(({ metadata }) => metadata?.is_user_input === true)
      ? 'last-is-whole'
      : undefined,
};
