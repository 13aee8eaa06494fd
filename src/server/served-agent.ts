import type { AgentCard } from '../model/card.js';
import type { Fields } from '../model/json.js';
import type { Limits } from '../model/limits.js';
import type { Logger } from '../model/log.js';
import type { Loss } from '../model/loss.js';
import type { A2aService, Caller, ExtensionHandler, HeaderMap } from '../model/service.js';
import type { ProtocolVersion } from '../wire/codec.js';
import type { Metrics } from './admin/metrics.js';
import type { CardSigner } from './signing.js';

/** What the server needs to put an agent on every wire. */
export interface ServedAgent {
  service: A2aService;
  /** The agent's card. The server replaces its interfaces with its own. */
  card(headers: HeaderMap): CardSource | Promise<CardSource>;
  /** Says who is calling, or throws. The card and the health checks do not go through it. */
  authenticate?(request: { headers: HeaderMap; query: string }): Promise<Caller>;
  /** Takes the calls that A2A does not define. */
  extension?: ExtensionHandler;
  /** Answers a POST to `/relay/<key>` under the agent's path with an HTTP status. */
  relayWebhook?(key: string, headers: HeaderMap, readJson: () => Promise<unknown>): Promise<number>;
  /** The service relays to another agent, so the fields that A2A does not define are kept for it. */
  relays?: boolean;
  /** Refuse a request with a number that would be rounded. */
  exactNumbers?: boolean;
  /** Whether the agent can take calls now. Default: it can. */
  isReady?(): Promise<boolean>;
  /** Ends the agent's own work, giving it until `deadline` (as `Date.now` counts) to finish. */
  close?(deadline: number): Promise<void>;
}

export interface CardSource {
  card: AgentCard;
  /** Fields that A2A does not define, for the callers of the versions named. */
  unknown?: { fields: Fields; versions: string[] };
  /** The card was given for this caller's credentials, so no cache may share it. */
  isPrivate?: boolean;
}

export interface ServerOptions extends Partial<Limits> {
  /** The address at which callers reach this server, for its card. Default: taken from each request. */
  publicUrl?: string;
  /** Believe `Forwarded` and `X-Forwarded-*`. Set it only behind a proxy that overwrites them. Default false. */
  trustProxy?: boolean;
  /** How long a stream may be silent before it gets a comment. Default 4,000, as Python clients give up at 5,000. */
  heartbeatMs?: number;
  /** Whether 0.3 HTTP+JSON callers encode files in base64 twice. Default: those whose `User-Agent` says Python. */
  callersBase64Twice?: boolean;
  /** The protocol versions to serve. Callers of any other are told which these are. Default: all. */
  versions?: readonly string[];
  /** A private key, as a JWK or PEM, with which to sign the card. Its public half is served at `/.well-known/jwks.json`. */
  signingKey?: string | object;
  /** A pino logger, or one like it. Default: warnings and errors go to stderr. */
  log?: Logger;
}

/** The options with their defaults filled in. */
export interface ServerSettings extends Omit<ServerOptions, keyof Limits | 'versions'> {
  limits: Limits;
  heartbeatMs: number;
  log: Logger;
  /** Newest first. */
  versions: readonly ProtocolVersion[];
  /** The server listens on loopback, where a foreign `Host` means that a web page is reaching in. */
  isLoopback: boolean;
  onLoss(loss: Loss): void;
  signer?: CardSigner;
  /** Set once an admin port is listening. Until then nothing is counted. */
  metrics?: Metrics;
  /** Set once gRPC is listening. `isShared` if several agents are on its port. */
  grpc?: { port: number; isShared: boolean; publicAddress?: string };
}
