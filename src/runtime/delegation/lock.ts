import { sleep } from '../../model/async.js';
import { isSettled } from '../../model/task.js';
import type { TaskKeys, TaskStore } from '../../stores/store.js';
import type { ConversationLinks, Link } from './links.js';

const POLL_MS = 50;
/** A new task is saved a moment after its turn begins. */
const UNSAVED_MS = 5000;

/**
 * Waits until no other task of the conversation holds the lock `name`, on any replica, and takes it. A task holds it
 * only while it runs, so nothing has to release it, even after a crash.
 */
export async function lockConversation(
  links: ConversationLinks,
  store: TaskStore,
  keys: TaskKeys,
  name: string,
  signal: AbortSignal,
): Promise<void> {
  const row = `lock ${name}`;
  const own = { taskId: keys.id, token: crypto.randomUUID() };

  async function isHeld({ holder, savedAt = 0 }: Link): Promise<boolean> {
    if (!holder || holder.taskId === own.taskId) return false;
    const summary = await store.peek(holder.taskId);
    return summary ? !isSettled(summary.state) : Date.now() - savedAt < UNSAVED_MS;
  }

  for (;;) {
    const seen = await links.read(keys, row);
    const take = (link: Link) => {
      if (link.holder?.token === seen.holder?.token) link.holder = own;
      return link.holder === own;
    };
    if (!(await isHeld(seen)) && (await links.update(keys, row, take))) return;
    await sleep(POLL_MS, { signal });
  }
}
