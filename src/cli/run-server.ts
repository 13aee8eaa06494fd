import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from '../model/log.js';
import { logException } from '../model/log.js';
import type { Listening, ListenOptions } from '../node/listen.js';
import { boundedStderr, flushStderr } from '../node/stderr.js';
import type { ServerOptions } from '../server/settings.js';
import type { ServingFlags } from './flags/serving.js';
import { reloadOnHangUp } from './reload.js';
import { failOwningTask } from './serve/containment.js';
import { printException } from './terminal.js';
import { flushSpans, startTracing } from './tracing/start.js';
import { UsageError } from './usage-error.js';

interface StartedServer extends Listening {
  /** Reads the flags again, where a file can change them. */
  readFlags?(): Promise<ServingFlags>;
  /** If it throws, nothing has changed. */
  reload(options: ServerOptions, where: ListenOptions): void;
}

/** For a server that `--watch` has started. */
export interface Supervised {
  /** Takes the URL, which is then not printed. */
  onListening(url: string): void;
}

/** Starts a server, prints its URL, reloads it on SIGHUP, and drains it on SIGTERM or SIGINT. A second signal ends the process at once. */
export async function runServer(
  flags: ServingFlags,
  start: (options: ServerOptions & { log: Logger }, where: ListenOptions) => Promise<StartedServer>,
  supervised?: Supervised,
): Promise<void> {
  // A first burst of calls can make V8 treat per-call objects as long-lived (pretenuring). It allocates them in the old
  // generation, where they keep each call from being collected early. That costs a sixth of the CPU.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const { pino } = await import('pino');
  const log = pino(
    {
      level: flags.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    boundedStderr,
  );
  if (supervised) Object.assign(log, { showException: printException } satisfies Partial<Logger>);
  await startTracing(log);
  const server = await start(toServerOptions(flags, log), toListenOptions(flags)).catch((error) => {
    if (error?.syscall !== 'listen' && error?.syscall !== 'getaddrinfo') throw error;
    const cause = error.code === 'EADDRINUSE' ? 'the port is in use' : error.code;
    throw new Error(
      `Cannot listen on ${flags.host} port ${error.port ?? flags.port}: ${cause}. Choose another with --host, --port, --grpc-port or --admin-port`,
    );
  });

  let isStopping = false;
  const stop = async (signal: string) => {
    if (isStopping) return;
    isStopping = true;
    // Under a supervisor, one Ctrl-C comes twice: from the terminal, and passed on.
    if (!supervised) process.off('SIGTERM', stop).off('SIGINT', stop);
    log.info({ signal }, 'draining');
    await server.close();
    await flushSpans(log);
    log.info({}, 'stopped');
    await flushStderr();
    process.exit(0);
  };
  // An agent's stray promise or timer must not take every other caller's task down with it.
  process.on('unhandledRejection', (error) =>
    logException(log, error, {}, 'a promise was rejected with nobody waiting'),
  );
  process.on(
    'uncaughtException',
    (error) => failOwningTask(error) || logException(log, error, {}, 'nothing caught an exception'),
  );
  // With nobody left to read the log, reporting that would fail again, without end.
  process.stderr.on('error', () => {});
  process.on('SIGTERM', stop).on('SIGINT', stop);
  reloadOnHangUp(flags, log, async () => {
    const next = (await server.readFlags?.()) ?? flags;
    server.reload(toServerOptions(next, log), toListenOptions(next));
    log.level = next.logLevel;
    return next;
  });
  log.info(
    { url: server.url, grpcPort: server.grpcPort, adminUrl: server.adminUrl, publicUrl: flags.publicUrl },
    'listening',
  );
  if (supervised) supervised.onListening(server.url);
  else process.stdout.write(`${server.url}\n`);
}

function toServerOptions(flags: ServingFlags, log: Logger): ServerOptions & { log: Logger } {
  const { publicUrl, trustProxy, versions, maxBodyBytes, maxDepth, callersBase64Twice, signKey } = flags;
  return {
    publicUrl,
    trustProxy,
    versions,
    maxBodyBytes,
    maxAnswerBytes: flags.maxAnswerBytes,
    maxDepth,
    maxValues: flags.maxValues,
    maxInFlightBytes: flags.maxInFlightBytes,
    maxRunningTasks: flags.maxRunningTasks,
    callersBase64Twice,
    signingKey: signKey && readFileSync(signKey, 'utf8'),
    heartbeatMs: flags.heartbeat || undefined,
    rateLimit: flags.rateLimit,
    corsOrigins: flags.corsOrigin,
    allowWebhookHosts: flags.allowWebhookHost,
    accessLog: flags.accessLog,
    log,
  };
}

function toListenOptions(flags: ServingFlags): ListenOptions {
  const { host, port, grpcPort, grpcPublicAddress, adminPort, adminHost, tlsCert, tlsKey } = flags;
  if (!tlsCert !== !tlsKey) throw new UsageError('--tls-cert and --tls-key go together');
  const tls = tlsCert && tlsKey ? { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) } : undefined;
  return {
    host,
    port,
    grpcPort,
    grpcPublicAddress,
    adminPort,
    adminHost,
    usageFolder: flags.usageFolder,
    tls,
    drainMs: flags.drain,
    drainNoticeMs: flags.drainNotice ?? 1000,
  };
}
