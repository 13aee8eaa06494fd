import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../dist/index.js';

const NO_WAIT = { returnImmediately: true };
/** What a fault may rightly cause. */
const PASSING = ['UNAVAILABLE', 'STREAM_CUT'];

/** The kinds of work that callers do. Each goes to any replica, repeats what fails, and tells `ledger` all it hears. */
export async function scenariosOn(urls, { ledger, webhookUrl, signal }) {
  const remotes = await Promise.all(urls.map((url) => connect(url)));

  return (random) => {
    async function persist(call, expected) {
      for (; ; await sleep(100, undefined, { signal })) {
        try {
          return await call(remotes[random(remotes.length)]);
        } catch (error) {
          if (error.code === expected) return;
          if (signal.aborted || !PASSING.includes(error.code)) throw error;
          ledger.retries++;
        }
      }
    }
    const messageOf = (text, taskId) => ({
      messageId: crypto.randomUUID(),
      taskId,
      role: 'ROLE_USER',
      parts: [{ text }],
    });
    const counting = (taskId) => messageOf(`${1 + random(8)} ${[0, 5, 40][random(3)]}`, taskId);
    const send = (message, configuration) =>
      persist(async (remote) => {
        const { task } = await remote.sendMessage({ message, configuration }, { signal });
        ledger.listener(message)({ task });
        return task;
      });
    async function follow(events, message) {
      const hear = ledger.listener(message);
      for await (const event of events) hear(event);
    }
    const subscribe = ({ id }) =>
      persist((remote) => follow(remote.subscribeToTask({ id }, { signal })), 'UNSUPPORTED_OPERATION');
    const sendTwice = (message) => Promise.all([send(message), send(message)]);

    return [
      () => send(counting()),
      () => sendTwice(counting()),
      () => send(counting(), NO_WAIT),
      async () => subscribe(await send(messageOf('10 40'), NO_WAIT)),
      function stream() {
        const message = counting();
        return persist((remote) => follow(remote.sendStreamingMessage({ message }, { signal }), message));
      },
      async function pauseAndContinue() {
        const { id, status } = await send(messageOf('ask'));
        if (status.state === 'TASK_STATE_INPUT_REQUIRED') await sendTwice(counting(id));
      },
      async function cancel() {
        const { id } = await send(messageOf('10 40'), NO_WAIT);
        await sleep(random(400));
        const task = await persist((remote) => remote.cancelTask({ id }, { signal }), 'TASK_NOT_CANCELABLE');
        if (task) ledger.listener()({ task });
      },
      async function notify() {
        const { id } = await send(counting(), { ...NO_WAIT, taskPushNotificationConfig: { url: webhookUrl } });
        ledger.expectWebhook(id);
      },
    ];
  };
}
