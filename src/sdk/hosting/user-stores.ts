import type { Fields } from '../../model/json.js';

type UserContext = { user?: { userName: string } } | undefined;
type StoredTask = { metadata?: Fields };

interface Store {
  load(id: string, context: UserContext): Promise<StoredTask | undefined>;
  save(task: StoredTask, context: UserContext): Promise<void>;
}

const OWNER_KEY = 'a2a-interop.owner';

/**
 * A store for the 0.3 SDK gives a task to anyone who names it. This one saves the user's name in the task's metadata,
 * and gives the task to that user alone, as the stores of 1.x do. A task that was saved without a name is anybody's.
 */
export function withOwners(store: Store): Store {
  const nameOf = (context: UserContext) => context?.user?.userName ?? '';
  return {
    save: (task, context) =>
      store.save({ ...task, metadata: { ...task.metadata, [OWNER_KEY]: nameOf(context) } }, context),
    async load(id, context) {
      const stored = await store.load(id, context);
      if (stored?.metadata?.[OWNER_KEY] === undefined) return stored;
      const { metadata: { [OWNER_KEY]: owner, ...metadata } = {}, ...task } = stored;
      if (owner !== nameOf(context)) return undefined;
      return Object.keys(metadata).length > 0 ? { ...task, metadata } : task;
    },
  };
}
