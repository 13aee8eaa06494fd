import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { Binding } from '../model/service.js';
import { allowOriginFlag, bindingFlag, versionFlag } from './calling.js';
import { flag, seconds, yesOrNo } from './flags.js';
import { addServingFlags, runServer, type ServingFlags } from './serving.js';

interface GatewayFlags extends ServingFlags {
  allowOrigin?: string[];
  agentVersion?: string;
  agentBinding?: Binding;
  agentBase64Twice?: boolean;
  timeout?: number;
}

export function addGatewayCommand(program: Command): void {
  const command = program
    .command('gateway')
    .description('Stand before an agent, so that clients of A2A 0.3 and 1.0 can both use it')
    .argument('<agent>', "the agent's URL, its card's URL, or a card file");
  addServingFlags(command)
    .addOption(allowOriginFlag())
    .addOption(versionFlag('agent-version'))
    .addOption(bindingFlag('agent-binding'))
    .addOption(
      flag(
        '--agent-base64-twice <true|false>',
        'whether a 0.3 agent encodes files twice (default: a Python one)',
      ).argParser(yesOrNo),
    )
    .addOption(
      flag(
        '--timeout <seconds>',
        "wait for the agent's answer to begin (default: 600 for a message, else 30)",
      ).argParser(seconds),
    )
    .addHelpText(
      'after',
      `
Examples:
  a2a-interop gateway http://localhost:9999
  a2a-interop gateway http://agent:9999 --host 0.0.0.0 --public-url https://example.com/weather`,
    )
    .action(async (agent: string, flags: GatewayFlags) => {
      const [{ gateway }, { asWebUrl }] = await Promise.all([
        import('../gateway/gateway.js'),
        import('../client/discovery.js'),
      ]);
      if (!asWebUrl(agent) && !existsSync(agent))
        command.error('error: the agent must be a URL that starts with http:// or https://, or a card file');
      await runServer(flags, (options) =>
        gateway(agent, {
          ...options,
          allowOrigins: flags.allowOrigin,
          version: flags.agentVersion,
          binding: flags.agentBinding,
          base64Twice: flags.agentBase64Twice,
          timeoutMs: flags.timeout,
        }),
      );
    });
}
