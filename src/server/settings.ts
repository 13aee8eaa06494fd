import type { GrpcAddress } from '../bindings/binding.js';
import { MAX_TIMER_MS } from '../model/async.js';
import { Budget } from '../model/budget.js';
import type { Interceptor } from '../model/call.js';
import type { CallObserver } from '../model/call-record.js';
import type { Limits } from '../model/limits.js';
import { limitsFrom } from '../model/limits.js';
import type { Logger } from '../model/log.js';
import { consoleLogger } from '../model/log.js';
import { PYTHON_READ_TIMEOUT_MS } from '../peers/python-sdk.js';
import { userInterceptors } from '../pipeline/compose.js';
import { CallLog } from '../pipeline/logging/call-log.js';
import type { CountingStore } from '../pipeline/rate-limit/counts.js';
import { RateLimiter } from '../pipeline/rate-limit/limiter.js';
import { parseRate } from '../pipeline/rate-limit/rate.js';
import { WebhookSender } from '../pipeline/webhooks/sender.js';
import type { ProtocolVersion } from '../wire/version.js';
import { requireVersion, VERSIONS } from '../wire/versions.js';
import { CardSigner } from './cards/signing.js';
import { Counters } from './counters.js';
import type { Health } from './health/health.js';
import { CorsPolicy } from './http/cors.js';
import type { ServerPlatform } from './platform.js';

/** The options that `toA2a`, `gateway` and the shim's `attachA2aRoutesToApp` share. */
export interface ServerOptions extends Partial<Limits> {
  /**
   * The most bytes that all calls and running tasks may hold together. Beyond it, new calls receive a 503. Default: an
   * eighth of the heap limit, shared by the whole process.
   */
  maxInFlightBytes?: number;
  /**
   * The most tasks that may run at once. Default: one for each 128 KiB of the heap limit, shared by the whole process.
   */
  maxRunningTasks?: number;
  /** The address at which callers reach this server, for its card. Default: taken from each request. */
  publicUrl?: string;
  /**
   * Trusts the `Forwarded` and `X-Forwarded-*` headers. Set it only behind a proxy that overwrites them. Default false.
   */
  trustProxy?: boolean;
  /**
   * How long a stream may be silent before a keep-alive comment is sent. Default 4,000, since some clients time out at
   * 5,000.
   */
  heartbeatMs?: number;
  /** Whether 0.3 HTTP+JSON callers encode files in base64 twice. Default: detected from each caller's SDK. */
  callersBase64Twice?: boolean;
  /**
   * The protocol versions to serve. A caller of another version receives an error that lists them. Default: `0.3` and
   * `1.0`.
   */
  versions?: readonly string[];
  /**
   * A private key, as a JWK or PEM, with which to sign the card. Its public key is served at `/.well-known/jwks.json`.
   * Default: the card is not signed.
   */
  signingKey?: string | object;
  /** Loopback, private or link-local hosts that webhooks may point to. Default: none. */
  allowWebhookHosts?: readonly string[];
  /** How many calls each caller may make in a second, minute or hour, such as `100/m`. Default: no limit. */
  rateLimit?: string;
  /** The origins of web pages that may call this server, such as `https://app.example.com`, or `*`. Default: none. */
  corsOrigins?: readonly string[];
  /** Functions that wrap each call, after its caller is authenticated. The first is the outermost. Default: none. */
  interceptors?: readonly Interceptor[];
  /** A pino logger, or one like it. Default: failed calls, warnings and errors go to stderr. */
  log?: Logger;
  /** Logs every call at info level, and not only those that fail. Default false. */
  accessLog?: boolean;
}

/** A server's options, checked and with their defaults filled in. */
export interface ServerSettings {
  readonly platform: ServerPlatform;
  readonly publicUrl: string | undefined;
  readonly trustProxy: boolean;
  readonly heartbeatMs: number;
  readonly callersBase64Twice: boolean | undefined;
  readonly limits: Limits;
  readonly budget: Budget;
  /** `maxBodyBytes`, or less if the budget could never take that. */
  readonly maxRequestBytes: number;
  /** Newest first. */
  readonly versions: readonly ProtocolVersion[];
  readonly signer: CardSigner | undefined;
  readonly webhookSender: WebhookSender;
  readonly rateLimiter: RateLimiter | undefined;
  readonly cors: CorsPolicy | undefined;
  readonly interceptors: readonly Interceptor[];
  readonly log: Logger;
  readonly callLog: CallLog;
  readonly counters: Counters;
  readonly observers: readonly CallObserver[];
  // Only a server that listens by itself has the rest.
  /** A foreign `Host` then means that a web page is reaching in. */
  readonly listensOnLoopback?: boolean;
  readonly grpc?: GrpcAddress;
  readonly health?: Health;
}

/** On a reload, what counts across calls is taken over from `earlier`. */
export function resolveSettings(
  options: ServerOptions & { store?: CountingStore },
  platform: ServerPlatform,
  earlier?: ServerSettings,
): ServerSettings {
  const { publicUrl, signingKey, log = consoleLogger('warn', platform.printLog) } = options;
  const wanted = options.versions?.map((id) => requireVersion(id)) ?? VERSIONS;
  if (wanted.length === 0) throw new TypeError('At least one version must be served');
  const corsOrigins = [options.corsOrigins ?? []].flat();
  const rate = options.rateLimit === undefined ? undefined : parseRate(options.rateLimit);
  const limits = limitsFrom(options);
  const budget = earlier?.budget ?? budgetFrom(options, platform.budget());
  return {
    platform,
    publicUrl: publicUrl === undefined ? undefined : checkPublicUrl(publicUrl),
    trustProxy: options.trustProxy ?? false,
    heartbeatMs: Math.min(options.heartbeatMs || PYTHON_READ_TIMEOUT_MS - 1000, MAX_TIMER_MS),
    callersBase64Twice: options.callersBase64Twice,
    limits,
    budget,
    maxRequestBytes: Math.min(limits.maxBodyBytes, budget.maxRequestBytes),
    versions: VERSIONS.filter((version) => wanted.includes(version)),
    signer: signingKey ? new CardSigner(signingKey, platform) : undefined,
    webhookSender: new WebhookSender(
      platform.webhookClient,
      budget,
      platform.endsWithRequest,
      options.allowWebhookHosts,
    ),
    rateLimiter:
      rate?.text === earlier?.rateLimiter?.rate.text
        ? earlier?.rateLimiter
        : rate && new RateLimiter(rate, options.store, platform.hashLongText, log),
    cors: corsOrigins.length > 0 ? new CorsPolicy(corsOrigins) : undefined,
    interceptors: userInterceptors(options.interceptors),
    log,
    callLog: new CallLog(options.log ?? consoleLogger('info', platform.printLog), options.accessLog === true),
    counters: earlier?.counters ?? new Counters(log),
    observers: [],
  };
}

function budgetFrom({ maxInFlightBytes, maxRunningTasks }: ServerOptions, shared: Budget): Budget {
  if (maxInFlightBytes === undefined && maxRunningTasks === undefined) return shared;
  return new Budget(maxInFlightBytes ?? shared.maxBytes, maxRunningTasks ?? shared.maxTasks, shared.maxOpenCalls);
}

export function checkPublicUrl(publicUrl: string): string {
  const url = URL.canParse(publicUrl) ? new URL(publicUrl) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username) {
    throw new TypeError('The public URL must start with http:// or https://, and have no query or credentials');
  }
  return publicUrl;
}
