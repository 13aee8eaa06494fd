interface UserStore {
  load(id: string): unknown;
  save(task: object): unknown;
}
type UserContext = { user?: { userName: string } } | undefined;

/** The 0.3 SDK's store gives a task to anyone who names it. This one keeps each user's apart, as that of 1.x does. */
export function storePerUser(MemoryStore: new () => object) {
  const stores = new Map<string, object>();
  function storeOf(context: UserContext): UserStore {
    const name = context?.user?.userName ?? '';
    if (!stores.has(name)) stores.set(name, new MemoryStore());
    return stores.get(name) as UserStore;
  }
  return {
    load: (id: string, context: UserContext) => storeOf(context).load(id),
    save: (task: object, context: UserContext) => storeOf(context).save(task),
  };
}
