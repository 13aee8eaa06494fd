import type { Binding } from '../../model/operations.js';

// How a stock client, with default settings, reads an answer. `check/reading/` applies these to what an agent sent.

export interface AnswerRules {
  http: HttpRules;
  jsonRpc: JsonRpcRules;
  json(binding: Binding): JsonRules;
  /** It reads no further than a stream's first Message. */
  stopsAtMessage?: true;
  /** It folds a stream into its task: it fails on a Task or Message that is not first, and drops what appends to nothing. */
  tracksTask?: true;
}

export interface HttpRules {
  followsRedirects: boolean;
  /** Any other success, such as 202, is a failure to it. */
  needsStatus200?: true;
  /** It gives up on a connection that is silent for this long. */
  silenceLimitMs?: number;
  /** It takes the first JSON value of a plain answer, and ignores what follows. */
  readsFirstValue?: true;
  /** What it makes of a stream whose `Content-Type` is not `text/event-stream`. */
  unlabelledStream: 'refused' | 'one-event' | 'read';
  /** What it makes of an event's `data:` lines: one text, only the last, or an event of each. */
  dataLines: 'joined' | 'last' | 'each';
  /** As the SSE standard has it, a lone CR ends a line, and an event that no blank line follows is dropped. */
  isStrictSse?: true;
}

export interface JsonRpcRules {
  /** The type of its requests' ids. */
  id: 'number' | 'string';
  /** Its `Accept` header on a call that does not stream, or `null` if it has none. Default: `application/json`. */
  accept?: string | null;
  /** Whether an answer's id must be the request's, or only of that type. */
  checksId?: 'same' | 'type';
  /** It fails on an answer without `"jsonrpc": "2.0"`. */
  needsVersion?: true;
  /** It takes `"error": null` for an error. */
  failsOnNullError?: true;
}

/** A way in which JSON departs from its schema. */
export type Flaw =
  | 'wrong-type'
  | 'null-item'
  | 'unknown-field'
  | 'unknown-state'
  | 'unknown-role'
  | 'bad-timestamp'
  | 'no-payload'
  | 'empty-part'
  | 'several-contents';

export interface JsonRules {
  /**
   * Set for the JSON of 0.3, whose events and parts have a `kind`. Otherwise it is protobuf's JSON.
   * `unchecked` hands on whatever came, and leaves `kind` to the application.
   */
  kinds?: 'required' | 'inferred' | 'unchecked';
  takesSnakeCase?: true;
  takesEnumNumbers?: true;
  /** Such as `"true"` and `1`. */
  takesBooleanWords?: true;
  /** The flaws on which it fails. It passes over the rest, and loses what they held. */
  refuses: readonly Flaw[];
  /** The fields that it cannot do without, by the name of their object. */
  required?: Record<string, readonly string[]>;
  /** For the user, where its releases differ about unknown fields. */
  unknownFieldNote?: string;
}
