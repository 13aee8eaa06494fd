#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { addCardCommand } from './commands/card.js';
import { addCheckCommand } from './commands/check.js';
import { addGatewayCommand } from './commands/gateway.js';
import { addSendCommand } from './commands/send.js';
import { addServeCommand } from './commands/serve.js';
import { readSwitchesFromEnvironment } from './flags/parsers.js';
import { oneLine } from './terminal.js';
import { EXIT_USAGE, UsageError } from './usage-error.js';

const EXIT_FAILED = 1;

const program = new Command('a2a-interop')
  .description('Proxy, host, check and call agents in both versions of A2A, 0.3 and 1.0.')
  .version(createRequire(import.meta.url)('a2a-interop/package.json').version)
  .enablePositionalOptions()
  .showHelpAfterError('(add --help for usage and examples)')
  .addHelpText(
    'after',
    `
Examples:
  a2a-interop check http://localhost:9999          who can connect to this agent?
  a2a-interop gateway http://localhost:9999        let every client connect to it
  a2a-interop send http://localhost:8080 "Hello"   talk to it
  a2a-interop serve agent.ts                       host an agent of your own`,
  )
  .exitOverride()
  .hook('preAction', (_program, command) => readSwitchesFromEnvironment(command));

addGatewayCommand(program);
addServeCommand(program);
addCheckCommand(program);
addSendCommand(program);
addCardCommand(program);

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : EXIT_FAILED));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
  } else {
    process.stderr.write(`error: ${oneLine(error instanceof Error ? error.message : String(error))}\n`, () =>
      process.exit(error instanceof UsageError ? EXIT_USAGE : EXIT_FAILED),
    );
  }
}
