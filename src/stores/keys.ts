import type { Caller } from '../model/caller.js';
import { sha256 } from '../model/hash.js';

/** Callers' text as a key that every database can index: itself if it is short and plain, else its hash. */
export function toStoreKey(text: string): string {
  return /^[ -~]{1,100}$/.test(text) && !text.startsWith('#') ? text : `#${sha256(text)}`;
}

export type ScopeOf = (caller: Caller | undefined, tenant: string | undefined) => string;

/**
 * Derives a task's owner key (its scope) from the agent, the caller and the tenant. `hash` must agree with `sha256`.
 */
export function scopesOf(agent: string, hash: (text: string) => string): ScopeOf {
  const scopeOf: ScopeOf = (caller, tenant) =>
    hash(JSON.stringify([agent, caller?.issuer, caller?.id, tenant])).slice(0, 22);
  const anonymous = scopeOf(undefined, undefined);
  return (caller, tenant) => (caller || tenant ? scopeOf(caller, tenant) : anonymous);
}
