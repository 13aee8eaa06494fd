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
    flag('--grpc-public-address <host:port>', 'address at which callers reach gRPC, for the card'),
    flag('--admin-port <number>', 'serve the status page and /metrics on this port').argParser(wholeNumber(0, 65535)),
    flag('--admin-host <address>', 'address for that port').default('127.0.0.1'),
    flag(
      '--usage-folder <folder>',
      "keeps the status page's counts if there is no SQL store (default: .a2a-interop/usage)",
    ),
    versionsFlag('the versions to serve; 1.0 retires 0.3'),
    flag('--tls-cert <file>', 'listen with TLS, with this PEM certificate chain'),
    flag('--tls-key <file>', 'and this PEM key'),
    flag('--sign-key <file>', 'sign the card with this private key, a JWK or PEM'),
    flag('--public-url <url>', 'address at which callers reach this server, for its card').argParser(
      validatedBy(checkPublicUrl),
    ),
    flag('--trust-proxy', "take that address, and the caller's, from Forwarded and X-Forwarded-* headers"),
    flag('--rate-limit <n>/<s|m|h>', 'calls that each caller may make, such as 100/m (default: no limit)').argParser(
      validatedBy(parseRate),
    ),
    flag('--cors-origin <origin>', 'let web pages of this origin call; may be repeated').argParser(
      repeatable(validatedBy(parseCorsOrigin)),
    ),
    flag('--allow-webhook-host <host>', 'a loopback or private host that webhooks may be on').argParser(repeatable()),
    flag('--max-body-bytes <number>', 'limit on a request (default: 32 MiB)').argParser(wholeNumber(1, 500 * 2 ** 20)),
    flag(
      '--max-answer-bytes <number>',
      "limit on an agent's answer or event (default: --max-body-bytes if set, else 128 MiB)",
    ).argParser(wholeNumber(1, 500 * 2 ** 20)),
    flag('--max-values <number>', 'limit on the JSON values built from a request (default: 2000000)').argParser(
      wholeNumber(100, 2 ** 31),
    ),
    flag(
      '--max-in-flight-bytes <number>',
      "limit on what all calls hold (default: an eighth of the heap's limit)",
    ).argParser(wholeNumber(2 ** 16, 2 ** 40)),
    flag(
      '--max-running-tasks <number>',
      'limit on hosted tasks at once (default: one for each 128 KiB of heap)',
    ).argParser(wholeNumber(1, 2 ** 31)),
    flag('--max-depth <number>', 'limit on JSON nesting (default: 128)').argParser(wholeNumber(8, 1000)),
    flag('--heartbeat <seconds>', 'silence after which a stream gets a comment (default: 4)').argParser(seconds),
    flag('--drain <seconds>', 'how long calls may go on after SIGTERM (default: 20)').argParser(seconds),
    flag(
      '--drain-notice <seconds>',
      'how long to go on listening after SIGTERM, with /readyz at 503 (default: 1)',
    ).argParser(seconds),
    flag(
      '--callers-base64-twice <true|false>',
      'whether 0.3 callers encode files twice (default: by their SDK)',
    ).argParser(parseBoolean),
    flag('--access-log', 'log every call, and not only those that fail'),
    flag('--log-level <level>', "debug also logs each call, and exceptions' text")
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info'),
  ];
  for (const option of flags) command.addOption(option);
  return command;
}
