import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Only a known caller's retry is recognised. */
export const authenticate = () => 'chaos';

/** `N MS` counts to N, a number every MS, and `ask` pauses. Each run is noted in the file `$NOTES`. */
export default {
  card: { name: 'Chaos', description: 'Counts' },
  async *run({ text, message, signal }) {
    appendFileSync(process.env.NOTES, `${message.messageId} ${process.pid}\n`);
    if (text === 'ask') return yield { statusUpdate: { status: { state: 'TASK_STATE_INPUT_REQUIRED' } } };
    const [count, ms] = text.split(' ').map(Number);
    for (let number = 0; number < count; number++) {
      yield `${number} `;
      if (ms) await sleep(ms, undefined, { signal });
    }
  },
};
