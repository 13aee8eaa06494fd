/** The ids of the tasks whose `signal` has aborted. */
export const aborted = [];

const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The agent that the scenarios expect, with nothing of Node. The helpers come from the entry point under test. */
export const agentWith = ({ artifact, failed, inputRequired, reply, working }) => ({
  card: { name: 'Portable', description: 'Fait ce que dit son premier mot' },
  async *run({ message, text, task, taskId, caller, signal }) {
    const [command, argument, pause] = text.split(' ');
    if (command === 'reply') return yield reply('A direct reply');
    if (command === 'who') return yield reply(caller.id);
    yield working();
    if (command === 'ask' && !task) return yield inputRequired('Which city?');
    if (command === 'fail') return yield failed('It went wrong');
    if (command === 'wait') {
      const stopped = new Promise((resolve) => signal.addEventListener('abort', () => resolve(aborted.push(taskId))));
      yield 'Waiting';
      // With no timer, which would keep a Worker's request alive on the library's behalf.
      await stopped;
      return;
    }
    if (command === 'bytes') return yield artifact({ raw: new Uint8Array(Number(argument)).map((_, at) => at) });
    if (command === 'slow') await delay(Number(argument));
    if (command !== 'chunks') return yield artifact(message.parts);
    for (let index = 0; index < Number(argument); index++) {
      if (pause) await delay(Number(pause));
      yield `${index} `;
    }
  },
});
