const isObject = (value) => typeof value === 'object' && value !== null;

const freezing = (keysOf) =>
  function freeze(value) {
    if (!isObject(value) || Object.isFrozen(value)) return value;
    Object.freeze(value);
    for (const key of keysOf(value)) freeze(value[key]);
    return value;
  };

function reactive(value) {
  if (!isObject(value)) return value;
  return new Proxy(value, { get: (target, key, receiver) => reactive(Reflect.get(target, key, receiver)) });
}

/** What the state libraries of user interfaces do to a value that they are given. */
export const KEEPERS = [
  { how: 'frozen, as by Immer', keep: freezing(Object.keys) },
  { how: 'frozen through its symbols and hidden keys', keep: freezing(Reflect.ownKeys) },
  { how: 'read through a Proxy, as by Vue', keep: reactive },
];
