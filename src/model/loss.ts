/**
 * A kind of information that is dropped in translating between protocol versions. docs/reference/mapping.md explains
 * each.
 */
export type Loss =
  | 'unknown-field'
  | 'unknown-event'
  | 'request-metadata'
  | 'tenant'
  | 'push-auth-schemes'
  | 'timestamp'
  | 'role'
  | 'repeated-task'
  | 'big-integer'
  | 'long-decimal'
  | 'lone-surrogate'
  | 'file-name'
  | 'part-metadata'
  | 'file-encoding'
  | 'webhook-task';

/** The losses that come of a peer's SDK, and not of a difference between versions. */
export const SDK_LOSSES: readonly Loss[] = ['file-name', 'part-metadata', 'file-encoding'];
