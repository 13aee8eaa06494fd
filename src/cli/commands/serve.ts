import type { Command } from 'commander';
import type { Authenticate } from '../../model/caller.js';
import { DEFAULT_DRAIN_MS } from '../../node/drain.js';
import { resolveSettings } from '../../server/settings.js';
import { throwCannotOpen } from '../../stores/errors.js';
import {
  type AuthenticationFlags,
  addAuthenticationFlags,
  authenticationFrom,
  requireProtection,
} from '../flags/authentication.js';
import { flag } from '../flags/parsers.js';
import { addServingFlags, type ServingFlags } from '../flags/serving.js';
import { retainFlag, storeFlag, storeFrom } from '../flags/store.js';
import { runServer, type Supervised } from '../run-server.js';
import { contain } from '../serve/containment.js';
import { printException } from '../terminal.js';

export function addServeCommand(program: Command): void {
  const command = program
    .command('serve')
    .description('Host an agent module, or a folder of them, for clients of A2A 0.3 and 1.0')
    .argument('<module or folder>', 'a .ts, .js or .mjs module, or a folder of them, each served at /a2a/<name>')
    .addOption(flag('--watch', 'for development: reload when a file changes, and show exceptions in full'))
    .addOption(storeFlag().default('sqlite:.a2a-interop/tasks.db'))
    .addOption(retainFlag('finished tasks'));
  addAuthenticationFlags(addServingFlags(command))
    .addHelpText(
      'after',
      `
Examples:
  a2a-interop serve weather.ts --watch
  A2A_INTEROP_API_KEYS=alice:s3cret a2a-interop serve agents/ --host 0.0.0.0 --store postgres://db/tasks`,
    )
    .action((target: string, flags: ServeFlags) => (flags.watch ? watch(target, flags) : serve(target, flags)));
}

type ServeFlags = ServingFlags & AuthenticationFlags & { store: string; retain?: number; watch?: boolean };

async function watch(target: string, flags: ServeFlags): Promise<void> {
  const { superviseServer, isSupervised } = await import('../serve/watch/supervisor.js');
  if (!isSupervised()) return superviseServer(target, flags.drain ?? DEFAULT_DRAIN_MS);
  const report = (await import('../serve/watch/worker.js')).reportImports();
  // No load balancer needs notice, and the next server is already listening.
  await serve(target, { drainNotice: 0, ...flags }, { onListening: report }).catch(async (error) => {
    if (error?.cause) printException(error.cause);
    await report();
    throw error;
  });
}

async function serve(target: string, flags: ServeFlags, supervised?: Supervised): Promise<void> {
  const [{ loadAgents }, { createRuntime }, { listen }, { NODE_SERVER_PLATFORM }] = await Promise.all([
    import('../serve/agent-modules.js'),
    import('../../runtime/runtime.js'),
    import('../../node/listen.js'),
    import('../../node/server-platform.js'),
  ]);
  let keys = authenticationFrom(flags);
  // The agents outlive a reload, so they reach the keys through this.
  const builtIn: Authenticate | undefined =
    keys && Object.assign((request: Parameters<Authenticate>[0]) => keys?.(request), keys);
  const store = await storeFrom(flags.store);
  const modules = await loadAgents(target);
  requireProtection(flags, builtIn !== undefined || modules.every(({ authenticate }) => authenticate));

  await runServer(
    flags,
    async (options, where) => {
      const platform = { ...NODE_SERVER_PLATFORM, contain };
      const settings = resolveSettings({ ...options, store }, platform);
      const runtimes = modules.map(({ name, file, agent, authenticate: own }) => {
        // A module's own hook may be stricter than the server's keys, so they are no way around it.
        const authenticate = own ?? builtIn;
        try {
          const path = name ? `/a2a/${encodeURIComponent(name)}` : '';
          return [
            path,
            createRuntime(agent, { id: name, path, store, retainMs: flags.retain, authenticate }, settings),
          ] as const;
        } catch (error) {
          throw new Error(`${file}: ${(error as Error).message}`);
        }
      });
      await Promise.all(runtimes.map(([, runtime]) => runtime.ready)).catch(throwCannotOpen);
      const server = await listen(() => new Map(runtimes), settings, where);
      for (const [path] of runtimes) if (path) options.log.info({ url: server.url + path }, 'serving an agent');
      return {
        ...server,
        close: () => server.close().then(() => store.close()),
        reload(next, { tls }) {
          const nextKeys = authenticationFrom(flags);
          server.reconfigure(() => new Map(runtimes), resolveSettings({ ...next, store }, platform, settings), tls);
          keys = nextKeys;
        },
      };
    },
    supervised,
  );
}
