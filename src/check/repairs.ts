import type { Repair } from '../model/repair.js';

/** What the gateway does in each repair. */
export const REPAIR_TEXTS: Record<Repair, string> = {
  spelling: "rewrite names, values and shapes in the spec's own form",
  framing: 'read an answer that is not framed or labelled as the spec has it',
  'message-chunks': 'join Messages that are chunks into one answer',
  'first-chunk-appends': "take append off an artifact's first chunk",
  'repeated-text': 'leave out text that the stream has already given',
  'repeated-task': 'pass on only what is new in a second Task',
  'after-final': 'move what follows the final status before it',
  'fetched-answer': 'fetch an answer that was left out',
  'answer-in-history': 'move the answer from the history to where clients look',
  'file-form': 'send a file as 0.3, where the agent refuses it as 1.0',
  'hidden-failure': 'give the true state of a run whose stream ended as a success',
  waited: 'wait for the task, where the agent answers before it is done',
  'send-from-stream': 'answer a message from a stream',
  'stream-from-polling': 'make a stream from a message and polling',
  endpoint: "send each call to the route that takes it, not to the card's address",
};
