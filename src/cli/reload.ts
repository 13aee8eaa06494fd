import type { Logger } from '../model/log.js';
import type { ServingFlags } from './flags/serving.js';
import { onHangUp } from './terminal.js';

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

/** Runs `reload` at each SIGHUP, one at a time, and logs the result. `reload` returns the flags now in force. */
export function reloadOnHangUp(started: ServingFlags, log: Logger, reload: () => Promise<ServingFlags>): void {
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

  onHangUp({
    reload() {
      reloading = reloading.then(attempt);
    },
    stop: () => process.kill(process.pid, 'SIGTERM'),
  });
}
