import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { type Logger, logException } from '../model/log.js';
import type { Listening, ListenOptions } from '../server/listen.js';
import type { ServerOptions } from '../server/served-agent.js';
import { checkPublicUrl } from '../server/settings.js';
import { checkedBy, flag, many, seconds, UsageError, versionsFlag, wholeNumber, yesOrNo } from './flags.js';

export interface ServingFlags extends Omit<ServerOptions & ListenOptions, 'log'> {
  allowWebhookHost?: string[];
  tlsCert?: string;
  tlsKey?: string;
  signKey?: string;
  heartbeat?: number;
  drain?: number;
  logLevel: string;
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
    versionsFlag('the versions to serve; 1.0 retires 0.3'),
    flag('--tls-cert <file>', 'listen with TLS, with this PEM certificate chain'),
    flag('--tls-key <file>', 'and this PEM key'),
    flag('--sign-key <file>', 'sign the card with this private key, a JWK or PEM'),
    flag('--public-url <url>', 'address at which callers reach this server, for its card').argParser(
      checkedBy(checkPublicUrl),
    ),
    flag('--trust-proxy', 'take that address from Forwarded and X-Forwarded-* headers'),
    flag('--allow-webhook-host <host>', 'a loopback or private host that webhooks may be on').argParser(many()),
    flag('--max-body-bytes <number>', 'limit on a body or an event (default: 32 MiB)').argParser(
      wholeNumber(1, 500 * 2 ** 20),
    ),
    flag('--max-depth <number>', 'limit on JSON nesting (default: 128)').argParser(wholeNumber(8, 1000)),
    flag('--heartbeat <seconds>', 'silence after which a stream gets a comment (default: 4)').argParser(seconds),
    flag('--drain <seconds>', 'how long calls may go on after SIGTERM (default: 20)').argParser(seconds),
    flag(
      '--callers-base64-twice <true|false>',
      'whether 0.3 callers encode files twice (default: Python ones)',
    ).argParser(yesOrNo),
    flag('--log-level <level>', 'debug also logs each call')
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info'),
  ];
  for (const option of flags) command.addOption(option);
  return command;
}

/** Starts a server, prints its URL, and drains it on SIGTERM or SIGINT. A second signal ends the process at once. */
export async function runServer(
  flags: ServingFlags,
  start: (options: ServerOptions & ListenOptions & { log: Logger; allowWebhookHosts?: string[] }) => Promise<Listening>,
): Promise<void> {
  // A first burst of calls can teach V8 that per-call objects live long. It then allocates them as old, where each
  // keeps its whole call from being collected young. That costs a sixth of the CPU, and the process is ours to tune.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const { pino } = await import('pino');
  const log = pino(
    {
      level: flags.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  const { tlsCert, tlsKey, signKey } = flags;
  if (!tlsCert !== !tlsKey) throw new UsageError('--tls-cert and --tls-key go together');
  const server = await start({
    ...flags,
    tls: tlsCert && tlsKey ? { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) } : undefined,
    signingKey: signKey && readFileSync(signKey, 'utf8'),
    heartbeatMs: flags.heartbeat || undefined,
    drainMs: flags.drain,
    allowWebhookHosts: flags.allowWebhookHost,
    log,
  }).catch((error) => {
    if (/^ERR_(OSSL|SSL)/.test(error?.code))
      throw new Error(`The TLS certificate and key cannot be used: ${error.reason ?? error.code}`);
    if (error?.syscall !== 'listen' && error?.syscall !== 'getaddrinfo') throw error;
    const cause = error.code === 'EADDRINUSE' ? 'the port is in use' : error.code;
    throw new Error(
      `Cannot listen on ${flags.host} port ${error.port ?? flags.port}: ${cause}. Choose another with --host, --port, --grpc-port or --admin-port`,
    );
  });

  const stop = async (signal: string) => {
    process.off('SIGTERM', stop).off('SIGINT', stop);
    log.info({ signal }, 'draining');
    await server.close();
    log.info({}, 'stopped');
    process.exit(0);
  };
  // An agent's stray promise must not take every other caller's task down with it.
  process.on('unhandledRejection', (error) =>
    logException(log, error, {}, 'a promise was rejected with nobody waiting'),
  );
  process.on('SIGTERM', stop).on('SIGINT', stop);
  log.info(
    { url: server.url, grpcPort: server.grpcPort, adminUrl: server.adminUrl, publicUrl: flags.publicUrl },
    'listening',
  );
  process.stdout.write(`${server.url}\n`);
}
