import type { Interceptor } from '../model/call.js';
import type { AgentCard } from '../model/card.js';
import type { A2aError, ErrorCode } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import type { Message } from '../model/task.js';

/** What a caller's request shows of the SDK or framework that made it. */
export interface CallerClues {
  userAgent: string;
  /** Its `A2A-Version`, if it has one. */
  statedVersion: string | undefined;
}

/** What an agent's answers show of the SDK or framework that it runs on. */
export interface AgentClues {
  /** Its `Server` header. */
  server: string;
  /** On gRPC, how it words an unknown task, if it gives no error details. */
  notFoundText: string;
  /** On HTTP+JSON, the body of one of its errors. */
  errorBody: unknown;
}

/** How a peer treats the JSON of the 0.3 proto. */
export interface PeerTraits {
  /** It puts base64 text, not bytes, in a protobuf `bytes` field. */
  base64Twice?: boolean;
  /** Nothing shows whether it does, so it is taken not to. */
  isEncodingAssumed?: boolean;
  /** It fails on a field that it does not know. */
  rejectsUnknown?: boolean;
  /** It has the proto as published, with no name for a file and no metadata for a part. */
  hasBareParts?: boolean;
  /** Its route for a subscription takes only POST. */
  subscribesByPost?: boolean;
}

/** What a client on the 0.3 proto needs to tell one error from another, since 0.3 names no form for them. */
export interface ErrorForm {
  /** What leads the body on HTTP+JSON. */
  restFields(error: A2aError): Fields;
  /** What leads the status's text on gRPC. */
  grpcPrefix(error: A2aError): string;
  /** Whether the error is to come as an event, even if it refuses the stream. */
  fitsStream(error: A2aError): boolean;
}

/** An error that a peer tells only by its text, because 0.3 has no code for it. */
export interface ErrorWording {
  code: ErrorCode;
  text: RegExp;
  means: ErrorCode;
}

/** What a message shows of the framework that sent it. */
export interface SenderClues {
  userAgent: string;
  message: Message;
  extensions: readonly string[];
}

/**
 * How a client reads a streamed artifact, where that is not as the spec has it.
 * - `last-is-whole`: it takes the chunk with `lastChunk` as the whole artifact.
 * - `joins-all`: it joins the text of every event, whatever `append` says.
 */
export type ChunkReading = 'last-is-whole' | 'joins-all';

/** An SDK or framework: how it is recognised, and what it does differently. */
export interface Peer {
  isAgent?(clues: AgentClues): boolean;
  traits?: PeerTraits;
  /** How it reads chunks, if it is the sender of this message. */
  chunkReading?(clues: SenderClues): ChunkReading | undefined;
  errorWordings?: readonly ErrorWording[];
}

/** An SDK's client, as a server meets it. It is apart from `Peer`, so that a client's bundle can leave it out. */
export interface PeerClient {
  isCaller(clues: CallerClues): boolean;
  /** The SDK whose traits it has. */
  sdk?: Peer;
  /** Fields that its client needs on a card in a form that no other client should get. */
  cardFields?(card: AgentCard): Fields | undefined;
}

/** A request whose body is a JSON-RPC envelope, wherever it was posted. */
export interface EnvelopeClues {
  /** The path under the agent's own. */
  path: string;
  envelope: Fields;
  /** Its method is `message/send` or `message/stream`. */
  isSend: boolean;
  /** Its `params.message`, if it has one. */
  message: Fields | undefined;
  statedVersion: string | undefined;
}

/** How to answer a client that calls with the JSON-RPC methods of 0.3, but cannot read a plain 0.3 answer. */
export interface ClientForm {
  isSenderOf(clues: EnvelopeClues): boolean;
  /** Runs around the whole pipeline, to put the answer where the client looks. */
  adapter?: Interceptor;
  /** It joins the text of every event, whatever `append` says. */
  joinsAllText?: true;
  /** It takes any answer with HTTP 200 for a success. */
  needsFailingStatus?: true;
  /** Adds the fields that it reads to a result or an event, which is in the JSON of 0.3. */
  extend(result: Fields, method: unknown): Fields;
}
