import { isatty } from 'node:tty';
import type { Logger } from '../model/log.js';
import type { ServingFlags } from './flags/serving.js';

/** These are in use by open ports, the store or calls in flight. */
const NEED_RESTART = [
  'host',
  'port',
  'grpcPort',
  'grpcPublicAddress',
  'adminPort',
  'adminHost',
  'store',
  'usageFolder',
  'retain',
  'maxInFlightBytes',
  'maxRunningTasks',
  'drain',
  'drainNotice',
];

/**
 * Runs `reload` at each SIGHUP, one at a time, and logs how it went. `reload` gives the flags that it has put in force.
 * The signal also comes when a terminal closes, and then means what it always has.
 */
export function reloadOnHangUp(started: ServingFlags, log: Logger, reload: () => Promise<ServingFlags>): void {
  const hadTerminal = isatty(process.stderr.fd);
  let reloading = Promise.resolve();

  async function attempt(): Promise<void> {
    try {
      const flags = await reload();
      const ignored = NEED_RESTART.filter((name) => Object(flags)[name] !== Object(started)[name]);
      if (ignored.length > 0) log.warn({ settings: ignored }, 'these settings change only with a restart');
      log.info({}, 'reloaded');
    } catch (error) {
      log.error({ reason: (error as Error).message }, 'the reload failed, so the earlier settings stay in force');
    }
  }

  process.on('SIGHUP', () => {
    if (hadTerminal && !isatty(process.stderr.fd)) process.kill(process.pid, 'SIGTERM');
    else reloading = reloading.then(attempt);
  });
}
