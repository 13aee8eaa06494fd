/** What is mended in an agent's answer, or made for an agent that lacks it. docs/reference/repairs.md explains each. */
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
