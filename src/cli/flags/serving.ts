import type { Command } from 'commander';
import { parseRate } from '../../pipeline/rate-limit/rate.js';
import { parseCorsOrigin } from '../../server/http/cors.js';
import { checkPublicUrl } from '../../server/settings.js';
import { flag, parseBoolean, repeatable, seconds, validatedBy, versionsFlag, wholeNumber } from './parsers.js';

export interface ServingFlags {
  host: string;
  port: number;
  grpcPort?: number;
  grpcPublicAddress?: string;
  adminPort?: number;
  adminHost: string;
  usageFolder?: string;
  versions?: string[];
  publicUrl?: string;
  trustProxy?: boolean;
  rateLimit?: string;
  corsOrigin?: string[];
  maxBodyBytes?: number;
  maxAnswerBytes?: number;
  maxDepth?: number;
  maxValues?: number;
  maxInFlightBytes?: number;
  maxRunningTasks?: number;
  callersBase64Twice?: boolean;
  allowWebhookHost?: string[];
  tlsCert?: string;
  tlsKey?: string;
  signKey?: string;
  heartbeat?: number;
  drain?: number;
  drainNotice?: number;
  logLevel: string;
  accessLog?: boolean;
}

/** The flags of every command that listens. */
export function addServingFlags(command: Command): Command {
  const flags = [
    flag('--host <address>', 'address to listen on').default('127.0.0.1'),
    flag('--port <number>', 'port to listen on; 0 picks a free one').argParser(wholeNumber(0, 65535)).default(8080),
    flag('--grpc-port <number>', 'also serve gRPC, on this port').argParser(wholeNumber(0, 65535)),
    flag('--grpc-public-address <host:port>', 'the gRPC address to publish in the agent card'),
    flag('--admin-port <number>', 'serve the status page and /metrics on this port').argParser(wholeNumber(0, 65535)),
    flag('--admin-host <address>', 'address that the admin port listens on').default('127.0.0.1'),
    flag(
      '--usage-folder <folder>',
      "where the status page's counts are saved if there is no SQL store (default: .a2a-interop/usage)",
    ),
    versionsFlag('the A2A versions to serve; give only 1.0 to turn off 0.3'),
    flag('--tls-cert <file>', 'serve TLS with this PEM certificate chain'),
    flag('--tls-key <file>', 'the PEM private key for --tls-cert'),
    flag('--sign-key <file>', 'sign the card with this private key, a JWK or PEM'),
    flag('--public-url <url>', 'the URL to publish in the agent card').argParser(validatedBy(checkPublicUrl)),
    flag('--trust-proxy', "trust Forwarded and X-Forwarded-* for the public URL and the caller's IP"),
    flag('--rate-limit <n>/<s|m|h>', 'calls that each caller may make, such as 100/m (default: no limit)').argParser(
      validatedBy(parseRate),
    ),
    flag('--cors-origin <origin>', 'allow calls from web pages of this origin; may be repeated').argParser(
      repeatable(validatedBy(parseCorsOrigin)),
    ),
    flag('--allow-webhook-host <host>', 'allow webhooks on this loopback or private host').argParser(repeatable()),
    flag('--max-body-bytes <number>', 'maximum size of a request (default: 32 MiB)').argParser(
      wholeNumber(1, 500 * 2 ** 20),
    ),
    flag(
      '--max-answer-bytes <number>',
      "maximum size of an agent's response or event (default: --max-body-bytes if set, else 128 MiB)",
    ).argParser(wholeNumber(1, 500 * 2 ** 20)),
    flag('--max-values <number>', 'maximum number of JSON values in a request (default: 2000000)').argParser(
      wholeNumber(100, 2 ** 31),
    ),
    flag(
      '--max-in-flight-bytes <number>',
      "maximum bytes that all calls may hold in memory (default: an eighth of Node's heap)",
    ).argParser(wholeNumber(2 ** 16, 2 ** 40)),
    flag(
      '--max-running-tasks <number>',
      'maximum hosted tasks running at once (default: one for each 128 KiB of heap)',
    ).argParser(wholeNumber(1, 2 ** 31)),
    flag('--max-depth <number>', 'maximum depth of JSON nesting (default: 128)').argParser(wholeNumber(8, 1000)),
    flag('--heartbeat <seconds>', 'send a keep-alive on a stream idle this long (default: 4)').argParser(seconds),
    flag('--drain <seconds>', 'how long calls may continue after SIGTERM (default: 20)').argParser(seconds),
    flag(
      '--drain-notice <seconds>',
      'how long to keep accepting calls after SIGTERM, while /readyz returns 503 (default: 1)',
    ).argParser(seconds),
    flag(
      '--callers-base64-twice <true|false>',
      'whether 0.3 callers encode files in base64 twice (default: detected)',
    ).argParser(parseBoolean),
    flag('--access-log', 'log every call, and not only those that fail'),
    flag('--log-level <level>', 'how much to log; debug adds every call and the text of exceptions')
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info'),
  ];
  for (const option of flags) command.addOption(option);
  return command;
}
