import { inputRequired } from '../../dist/index.js';
import { chunks } from './script.js';

const conversations = new Map();

/** The scripted agent for `serve`. */
export default {
  card: { name: 'Scripted', description: 'Follows a script' },
  run({ text, message, contextId }) {
    const prompts = [...(conversations.get(contextId) ?? []), text];
    conversations.set(contextId, prompts);
    if (text === 'ask') return inputRequired('Which city?');
    const files = message.parts.flatMap(({ raw }) => (raw ? [Buffer.from(raw, 'base64')] : []));
    // Longer than a host waits to see if a turn is a lone reply.
    return chunks(prompts, files, 60);
  },
};
