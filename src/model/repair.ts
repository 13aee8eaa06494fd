/**
 * A kind of correction to an agent's response, or an operation that is emulated for an agent that lacks it.
 * docs/reference/repairs.md explains each.
 */
export type Repair =
  | 'spelling'
  | 'framing'
  | 'message-chunks'
  | 'first-chunk-appends'
  | 'repeated-text'
  | 'repeated-task'
  | 'after-final'
  | 'fetched-answer'
  | 'answer-in-history'
  | 'file-form'
  | 'hidden-failure'
  | 'waited'
  | 'send-from-stream'
  | 'stream-from-polling'
  | 'endpoint';
