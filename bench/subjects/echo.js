import { artifact, inputRequired, working } from '../../dist/index.js';

/** `chunks N` streams N chunks, `ask` pauses, `idle` never ends, and anything else is echoed. */
export default {
  card: { name: 'Echo', description: 'Repeats' },
  async *run({ message }) {
    const [command, count] = (message.parts[0].text ?? '').slice(0, 20).split(' ');
    if (command === 'idle') {
      // The SDKs' agents say so too. A silent task is held back for a moment, in case its answer is a lone message.
      yield working();
      await new Promise(() => {});
    }
    if (command === 'ask') return yield inputRequired('And then?');
    if (command !== 'chunks') return yield artifact(message.parts, { artifactId: 'answer' });
    for (let index = 0; index < count; index++) yield `token ${index} `;
  },
};
