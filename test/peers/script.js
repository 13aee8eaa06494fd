import { setTimeout as delay } from 'node:timers/promises';

/**
 * What every test agent does, whichever SDK it runs on. The first word of the message picks the behaviour.
 * A step is `{ reply }`, `{ state, text }`, `{ chunk, append, lastChunk }` or `{ echo: true }`.
 */
export async function* script({ text, isFollowUp, signal }) {
  const [command, argument] = text.split(' ');
  if (command === 'reply') return yield { reply: 'A direct reply' };
  yield { state: 'working' };
  if (command === 'ask' && !isFollowUp) return yield { state: 'input-required', text: 'Which city?' };
  if (command === 'fail') return yield { state: 'failed', text: 'It went wrong' };
  if (command === 'wait') {
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    return;
  }
  if (command === 'slow') await delay(Number(argument));
  if (command === 'chunks') {
    const count = Number(argument);
    for (let index = 0; index < count; index++)
      yield { chunk: `${index} `, append: index > 0, lastChunk: index === count - 1 };
  } else {
    yield { echo: true };
  }
  yield { state: 'completed' };
}

export const CARD = {
  name: 'Scripted',
  description: 'Does what its first word says',
  version: '1.2.3',
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
  skills: [{ id: 'echo', name: 'Echo', description: 'Repeats', tags: ['test'] }],
};

export const PATHS = { JSONRPC: '/rpc', 'HTTP+JSON': '/rest' };
