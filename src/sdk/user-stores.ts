interface Store {
  load(id: string): unknown;
  save(task: object): unknown;
}
type Context = { user?: { userName: string } } | undefined;

/** The 0.3 SDK's store gives a task to anyone who names it. This one keeps each user's apart, as that of 1.x does. */
export function storePerUser(MemoryStore: new () => object) {
  const stores = new Map<string, object>();
  function storeOf(context: Context): Store {
    const name = context?.user?.userName ?? '';
    if (!stores.has(name)) stores.set(name, new MemoryStore());
    return stores.get(name) as Store;
  }
  return {
    load: (id: string, context: Context) => storeOf(context).load(id),
    save: (task: object, context: Context) => storeOf(context).save(task),
  };
}
