import type { Reservation } from '../model/budget.js';
import type { Call, CallContext, Handler, Interceptor } from '../model/call.js';
import type { RequestRecord } from '../model/call-record.js';
import type { Authenticate, Caller } from '../model/caller.js';
import type { AgentCard } from '../model/card.js';
import type { A2aError } from '../model/errors.js';
import type { HeaderMap } from '../model/headers.js';
import type { Fields } from '../model/json.js';
import type { Ownership } from '../pipeline/ownership.js';
import type { RequirementSource } from '../pipeline/scopes.js';
import type { WebhookPolicy } from '../pipeline/webhooks/interceptor.js';
import type { UsageStore } from '../stores/store.js';
import type { FailedTasks } from './health/failed-tasks.js';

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
  /** Whether the agent was last seen to give its card only for a caller's credentials. */
  hasPrivateCard?(): boolean;
  /** The card and the health checks do not go through it. */
  authenticate?: Authenticate;
  /** Who the application says is calling, where it and not `authenticate` knows. */
  identify?(call: CallContext): Promise<Caller | undefined>;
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
  /** Whether the agent's store can take a task now. Default: it can. */
  isReady?(): Promise<boolean>;
  /** Tries a remote agent's endpoint with a request that changes nothing. It rejects only once `signal` has aborted. */
  probe?(signal: AbortSignal): Promise<ProbeFailure | undefined>;
  /** For the status page. It waits for nothing. */
  describe?(): AgentDescription;
  /** Where its calls are counted by version. Every replica of the server gives it the same `id`. */
  usage?: { id: string; store: UsageStore | undefined };
  /** Lets the tasks that run here go on until `deadline`, and begins no more. Resolves with whether it had to fail any. */
  finishTasks?(deadline: number): Promise<boolean>;
  /** Ends the agent's own work, giving it until `deadline` (as `Date.now` counts) to finish. */
  close?(deadline: number): Promise<void>;
}

export interface ProbeFailure {
  error: A2aError;
  /** No call could have worked either. Otherwise the agent may just not take the probe. */
  isCertain: boolean;
}

export interface AgentDescription {
  /** Absent until its card has been read. */
  name: string | undefined;
  failedTasks: FailedTasks;
  /** Where a remote agent is, with no query or credentials. */
  address?: string;
  /** The version and binding that it is called in by default. */
  wires?: string;
  /** Its card can no longer be read, so an earlier one is used. */
  cardFailure?: { error: A2aError; since: number };
}

/** Agents by the path that each is served under. The root is `''`. */
export type AgentsByPath = ReadonlyMap<string, ServedAgent>;

export interface ServedCard {
  card: AgentCard;
  /** Fields that A2A does not define, for the callers of the versions named. */
  unknown?: { fields: Fields; versions: string[] };
  /** The card was given for this caller's credentials, so no cache may share it. */
  isPrivate?: boolean;
  /** Whether it goes with `STREAM_TO_CANCEL_HEADER`. */
  streamToCancel?: boolean;
}
