import type { Reservation } from '../model/budget.js';
import type { Call, Handler, Interceptor } from '../model/call.js';
import type { RequestRecord } from '../model/call-record.js';
import type { Authenticate } from '../model/caller.js';
import type { AgentCard } from '../model/card.js';
import type { HeaderMap } from '../model/headers.js';
import type { Fields } from '../model/json.js';
import type { Ownership } from '../pipeline/ownership.js';
import type { RequirementSource } from '../pipeline/scopes.js';
import type { WebhookPolicy } from '../pipeline/webhooks/interceptor.js';

/** An agent's POST to a relay address. Its body is read only if it is asked for. */
export interface RelayedPost {
  headers: HeaderMap;
  /** Aborts when the agent leaves. */
  signal: AbortSignal;
  /** Its stated length, as far as the limit, or 0. */
  expectedBytes: number;
  readJson(reservation: Reservation): Promise<unknown>;
  /** For the relay to fill in. An `error` there is logged, although the post is answered with a status. */
  record: RequestRecord;
}

/** What the server needs to put an agent on every wire. The runtime, the gateway and the shim each make one. */
export interface ServedAgent {
  /** Answers each call that the pipeline lets through. */
  handler: Handler;
  /** The agent's card. The server replaces its interfaces with its own. */
  card(headers: HeaderMap): Promise<ServedCard>;
  /** The card and the health checks do not go through it. */
  authenticate?: Authenticate;
  /** The ids of the callers that may reach it. Default: all. */
  allow?: readonly string[];
  /** The card's requirements, whose scopes a caller's token must have. */
  securityRequirements: RequirementSource;
  /** Readies each call for the user's interceptors. */
  prepare?: Interceptor;
  /** The user's interceptors for this agent alone, which run after the server's. */
  interceptors?: readonly Interceptor[];
  /** Refuses or restricts what the users' interceptors pass on, before any task is looked for. */
  admit?: Interceptor;
  /** Absent where the agent itself decides whose a task is. */
  ownership?: Pick<Ownership, 'interceptor'>;
  /** Whether the handler will know this caller from the rest. */
  tellsCallerApart(call: Call): boolean;
  webhooks: WebhookPolicy;
  /** Answers a POST to `/relay/<key>` under the agent's path with an HTTP status. */
  relayWebhook?(key: string, post: RelayedPost): Promise<number>;
  /** The handler relays to another agent, so the fields that A2A does not define are kept for it. */
  relays?: boolean;
  /** That agent trusts the ids that it is given, so no such field is kept that it could take for one. */
  vouchesForIds?: boolean;
  /** The handler takes payloads as `RawJson`, and may give them so. */
  takesRaw?: true;
  /** It counts its tasks' outcomes itself. Otherwise they are taken from its answers to messages. */
  reportsTasks?: boolean;
  /** Refuse a request with a number that would be rounded. */
  exactNumbers?: boolean;
  /** Whether the agent can take calls now. Default: it can. */
  isReady?(): Promise<boolean>;
  /** Lets the tasks that run here go on until `deadline`, and begins no more. Resolves with whether it had to fail any. */
  finishTasks?(deadline: number): Promise<boolean>;
  /** Ends the agent's own work, giving it until `deadline` (as `Date.now` counts) to finish. */
  close?(deadline: number): Promise<void>;
}

/** Agents by the path that each is served under. The root is `''`. */
export type AgentsByPath = ReadonlyMap<string, ServedAgent>;

export interface ServedCard {
  card: AgentCard;
  /** Fields that A2A does not define, for the callers of the versions named. */
  unknown?: { fields: Fields; versions: string[] };
  /** The card was given for this caller's credentials, so no cache may share it. */
  isPrivate?: boolean;
}
