import type { TaskKeys, TaskStore } from '../../stores/store.js';

/** A link that is in use is saved again this often, so that it does not expire. */
const REFRESH_MS = 1000;

/** What one of our conversations has at one delegate. */
export interface Link {
  contextId?: string;
  savedAt?: number;
  /** The tasks that consultations left with a question, in the order in which they began. */
  waiting?: { taskId: string; contextId?: string; order: number }[];
  /** In a row that is a lock: the task that took it last, and a value that is new each time. */
  holder?: { taskId: string; token: string };
}

/**
 * Keeps each link as a row of its own in the task store, so that finding it takes one read however long the
 * conversation is. The row is marked as a direct reply, which no caller can get or list, and it expires as one does.
 */
export class ConversationLinks {
  constructor(
    private readonly store: TaskStore,
    private readonly hash: (text: string) => string,
  ) {}

  /** `keys` are those of any task in the conversation, and `agent` stands for the delegate. */
  async read(keys: TaskKeys, agent: string): Promise<Link> {
    return (await this.#load(this.#idOf(keys, agent))).link;
  }

  /** Changes the link, losing no other turn's change. `change` may be called more than once. */
  async update<Result>(keys: TaskKeys, agent: string, change: (link: Link) => Result): Promise<Result> {
    const id = this.#idOf(keys, agent);
    for (;;) {
      const { link, count } = await this.#load(id);
      const before = JSON.stringify(link);
      const result = change(link);
      const savedAt = Date.now();
      if (JSON.stringify(link) === before && savedAt - (link.savedAt ?? 0) < REFRESH_MS) return result;
      const isSaved = await this.store.save({
        id,
        agent: keys.agent,
        scope: 'links',
        context: id,
        after: count,
        count: 1,
        snapshot: JSON.stringify({ ...link, savedAt }),
        state: 'TASK_STATE_COMPLETED',
        updatedAt: savedAt,
        isRunning: false,
        isReply: true,
      });
      if (isSaved) return result;
    }
  }

  async #load(id: string): Promise<{ link: Link; count: number }> {
    const summary = await this.store.peek(id);
    const row = !summary || summary.snapshot ? summary : await this.store.load(id);
    return { link: JSON.parse(row?.snapshot ?? '{}'), count: row?.count ?? 0 };
  }

  #idOf({ scope, context }: TaskKeys, agent: string): string {
    return `link-${this.hash(JSON.stringify([scope, context, agent]))}`;
  }
}
