import type { Caller } from '../model/caller.js';
import { sha256 } from '../model/hash.js';

/** Callers' text as a key that every database can index: itself if it is short and plain, else its hash. */
export function toStoreKey(text: string): string {
  return /^[ -~]{1,100}$/.test(text) && !text.startsWith('#') ? text : `#${sha256(text)}`;
}

export type ScopeOf = (caller: Caller | undefined, tenant: string | undefined) => string;

/** Names whose a task is in a store: the agent's, the caller's and the tenant's. `hash` gives what `sha256` gives. */
export function scopesOf(agent: string, hash: (text: string) => string): ScopeOf {
  const scopeOf: ScopeOf = (caller, tenant) =>
    hash(JSON.stringify([agent, caller?.issuer, caller?.id, tenant])).slice(0, 22);
  const anonymous = scopeOf(undefined, undefined);
  return (caller, tenant) => (caller || tenant ? scopeOf(caller, tenant) : anonymous);
}
