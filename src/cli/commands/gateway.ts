import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { checkAgentOptions, holdsCredentials } from '../../gateway/agent-options.js';
import { checkForwardedName } from '../../gateway/header-rules.js';
import { BINDING_NAMES, type Binding } from '../../model/operations.js';
import { VERSION_IDS } from '../../wire/versions.js';
import {
  type AuthenticationFlags,
  addAuthenticationFlags,
  authenticationFrom,
  requireProtection,
} from '../flags/authentication.js';
import { allowOriginFlag, checkEndpoint, trustKeysFlag } from '../flags/calling.js';
import { flag, parseBoolean, repeatable, seconds, validatedBy } from '../flags/parsers.js';
import { addServingFlags, type ServingFlags } from '../flags/serving.js';
import { retainFlag, storeFlag, storeFrom } from '../flags/store.js';
import { runServer } from '../run-server.js';
import { UsageError, withUsageErrors } from '../usage-error.js';

interface GatewayFlags extends ServingFlags, AuthenticationFlags {
  config?: string;
  allowOrigin?: string[];
  trustKeys?: string;
  agentVersion?: string;
  agentBinding?: Binding;
  agentEndpoint?: string;
  forwardHeader?: string[];
  agentBase64Twice?: boolean;
  timeout?: number;
  secretFile?: string;
  previousSecretFile?: string;
  store?: string;
  retain?: number;
  agentId?: string;
  callerHeader?: string;
  allowMethod?: string[];
}

export function addGatewayCommand(program: Command): void {
  const command = program
    .command('gateway')
    .description('Run a proxy in front of an agent, so that A2A 0.3 and 1.0 clients can both use it')
    .argument('[agent]', "the agent's URL, its card's URL, or a card file")
    .addOption(flag('--config <file>', 'a YAML or JSON file that lists agents, instead of [agent]'));
  addAuthenticationFlags(addServingFlags(command))
    .addOption(storeFlag(', to record who owns each task (default: SQLite if callers are authenticated, else none)'))
    .addOption(retainFlag('the records of finished tasks'))
    .addOption(flag('--agent-id <name>', "the agent's name in the store (default: its URL)"))
    .addOption(
      flag('--caller-header <name>', "send each caller's id to the agent in this header").argParser(
        validatedBy(checkForwardedName),
      ),
    )
    .addOption(
      flag(
        '--allow-method <name>',
        'forward this non-A2A method, which is blocked if the gateway holds or checks credentials',
      ).argParser(repeatable()),
    )
    .addOption(allowOriginFlag())
    .addOption(trustKeysFlag())
    .addOption(flag('--agent-version <version>', 'use only this A2A version to call the agent').choices(VERSION_IDS))
    .addOption(flag('--agent-binding <binding>', 'use only this binding to call the agent').choices(BINDING_NAMES))
    .addOption(
      flag('--agent-endpoint <url>', "call the agent at this address, instead of its card's").argParser(
        validatedBy(checkEndpoint),
      ),
    )
    .addOption(
      flag('--forward-header <name>', 'pass this header to the agent and back; may be repeated').argParser(
        repeatable(validatedBy(checkForwardedName)),
      ),
    )
    .addOption(
      flag(
        '--agent-base64-twice <true|false>',
        'whether a 0.3 agent encodes files in base64 twice (default: detected)',
      ).argParser(parseBoolean),
    )
    .addOption(
      flag(
        '--timeout <seconds>',
        "how long to wait for the agent's response to begin (default: 600 for a message, else 30)",
      ).argParser(seconds),
    )
    .addOption(
      flag('--secret-file <file>', 'where the webhook secret is saved, unless A2A_INTEROP_SECRET is set').default(
        '.a2a-interop/secret',
      ),
    )
    .addOption(
      flag(
        '--previous-secret-file <file>',
        'an old secret to accept during rotation; or set A2A_INTEROP_PREVIOUS_SECRET',
      ),
    )
    .addHelpText(
      'after',
      `
Examples:
  a2a-interop gateway http://localhost:9999
  a2a-interop gateway http://agent:9999 --host 0.0.0.0 --public-url https://example.com/weather
  a2a-interop gateway --config agents.yaml`,
    )
    .action((agent: string | undefined) => runGateway(agent, command));
}

async function runGateway(agent: string | undefined, command: Command): Promise<void> {
  const { gateway } = await import('../../node/gateway/gateway.js');
  const first = await readSetup(agent, command);
  const store = first.flags.store === undefined ? undefined : await storeFrom(first.flags.store);
  let setup = first;
  const readFlags = async () => {
    setup = await readSetup(agent, command);
    return setup.flags;
  };

  await runServer(first.flags, async (options, where) => {
    const server = await gateway(first.agents, { ...options, ...where, ...first.options, store });
    return {
      ...server,
      readFlags,
      reload: (next, nextWhere) => server.reload(setup.agents, { ...next, ...nextWhere, ...setup.options }),
    };
  });
}

/** The agents and options that the command line, the environment and the files give now. */
async function readSetup(agent: string | undefined, command: Command) {
  const agents = await agentsOf(agent, command);
  const flags = { ...command.opts<GatewayFlags>() };
  if (flags.agentEndpoint && [...agents.values()].filter(({ endpoint }) => !endpoint).length > 1)
    throw new UsageError(
      "--agent-endpoint would send several agents' calls to one address. Give each its own endpoint",
    );
  const authenticate = authenticationFrom(flags);
  if ([...agents.values()].some(holdsCredentials)) requireProtection(flags, authenticate !== undefined);

  const { callerHeader } = flags;
  for (const each of agents.values())
    withUsageErrors(() => checkAgentOptions({ callerHeader, ...each }, authenticate !== undefined));

  const options = {
    authenticate,
    retainMs: flags.retain,
    callerHeader,
    allowMethods: flags.allowMethod,
    allowAnonymous: flags.allowAnonymous,
    secretFile: flags.secretFile,
    secret: process.env.A2A_INTEROP_SECRET,
    previousSecretFile: flags.previousSecretFile,
    previousSecret: process.env.A2A_INTEROP_PREVIOUS_SECRET,
    allowOrigins: flags.allowOrigin,
    trustedKeys: flags.trustKeys,
    version: flags.agentVersion,
    binding: flags.agentBinding,
    endpoint: flags.agentEndpoint,
    forwardHeaders: flags.forwardHeader,
    base64Twice: flags.agentBase64Twice,
    timeoutMs: flags.timeout,
  };
  return { agents, flags, options };
}

async function agentsOf(agent: string | undefined, command: Command): Promise<Map<string, GatewayAgent>> {
  const { config, agentId } = command.opts<GatewayFlags>();
  if (config && agentId)
    throw new UsageError("--agent-id is for one agent. In a configuration file, set an agent's id");
  if (config && agent === undefined) return (await import('../config/gateway-config.js')).readConfig(config, command);
  if (config || agent === undefined)
    throw new UsageError("give either an agent's URL or --config, as in: a2a-interop gateway http://localhost:9999");
  const { asWebUrl } = await import('../../client/discovery.js');
  if (!asWebUrl(agent) && !existsSync(agent))
    throw new UsageError('the agent must be a URL that starts with http:// or https://, or a card file');
  return new Map([['', { source: agent, id: agentId }]]);
}
