/** What translation cannot keep. docs/mapping.md explains each. */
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
  | 'webhook-task';
