import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseJson } from '../../model/json/parse.js';
import type { JsonValue } from '../../model/json.js';
import type { Binding } from '../../model/operations.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { VERSION_IDS } from '../../wire/versions.js';
import { allowOriginFlag, headerFlag, trustKeysFlag } from '../flags/calling.js';
import { seconds } from '../flags/parsers.js';

export interface SendFlags {
  file?: string[];
  data?: JsonValue;
  save?: string;
  json?: boolean;
  wire?: boolean;
  version?: string;
  binding?: Binding;
  task?: string;
  context?: string;
  header?: Record<string, string>;
  allowOrigin?: string[];
  trustKeys?: string;
  timeout?: number;
}

export function addSendCommand(program: Command): void {
  program
    .command('send')
    .description('Send a message to an agent of any version, and stream its answer')
    .argument('<url>', "the agent's URL, its card's URL, or a card file")
    .argument('[text]', 'the text of the message (default: stdin)')
    .option('--file <path>', 'attach a file; may be repeated', (path, earlier: string[] = []) => [...earlier, path])
    .option('--data <json>', 'add a data part', parseData)
    .option('--save <folder>', "save the answer's files in this folder")
    .option('--json', 'print the final task or message as A2A 1.0 JSON')
    .option('--wire', 'print requests and responses on stderr')
    .addOption(new Option('--version <version>', 'use only this A2A version').choices(VERSION_IDS))
    .addOption(new Option('--binding <binding>', 'use only this binding').choices(BINDING_NAMES))
    .option('--task <id>', 'continue a task that asked for input')
    .option('--context <id>', 'continue a conversation')
    .addOption(headerFlag())
    .addOption(allowOriginFlag())
    .addOption(trustKeysFlag())
    .option('--timeout <seconds>', 'how long to wait for each answer to finish', seconds)
    .addHelpText(
      'after',
      `
When the task needs input, you are asked for it. Ctrl-C cancels the task.

Examples:
  a2a-interop send http://localhost:8080 "Weather in Lisbon?"
  git diff | a2a-interop send https://review.example.com --json
  a2a-interop send http://localhost:8080 "Translate this" --file letter.pdf --save out/`,
    )
    .action(async (url: string, text: string | undefined, flags: SendFlags) =>
      (await import('../send/conversation.js')).runConversation(url, text, flags),
    );
}

function parseData(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}.`);
  }
}
