import type { Command } from 'commander';
import { booleanSchema } from './agent-schema.js';
import type { ConfigFile } from './config-file.js';

/** Settings whose value is a path, which is relative to the configuration file. */
const FILE_SETTINGS = [
  'tlsCert',
  'tlsKey',
  'signKey',
  'secretFile',
  'previousSecretFile',
  'apiKeysFile',
  'usageFolder',
  'trustKeys',
];

/** Sets the command's flags from the file's top-level keys. The command line and the environment take precedence. */
export function applySettings(command: Command, config: ConfigFile, settings: Record<string, unknown>): void {
  // On a reload, a key that has been taken out of the file goes back to its default.
  for (const option of command.options)
    if (command.getOptionValueSource(option.attributeName()) === 'config')
      command.setOptionValueWithSource(option.attributeName(), option.defaultValue, 'default');
  for (const [key, value] of Object.entries(settings)) applySetting(command, config, key, value);
}

function applySetting(command: Command, config: ConfigFile, key: string, value: unknown): void {
  const option = command.options.find(
    (candidate) => candidate.name() !== 'config' && (candidate.attributeName() === key || candidate.name() === key),
  );
  if (!option)
    throw config.errorAt(
      [key],
      'is not a setting. The top-level keys are agents and the names of the flags, such as port and publicUrl',
    );
  const name = option.attributeName();
  if (['cli', 'env'].includes(command.getOptionValueSource(name) ?? '')) return;
  const items = [value].flat();
  let parsed: unknown;
  try {
    for (const item of items) {
      if (typeof item !== 'string' || (items.length > 1 && !/^(allow|versions|forwardHeader|corsOrigin)/.test(name)))
        throw new Error('It must be a single value.');
      if (option.isBoolean() && !booleanSchema.safeParse(item).success) throw new Error('It must be true or false.');
      parsed = option.isBoolean() ? booleanSchema.parse(item) : (option.parseArg?.(item, parsed) ?? item);
    }
  } catch (error) {
    throw config.errorAt([key], `is not valid. ${(error as Error).message}`);
  }
  if (name === 'store')
    parsed = String(parsed).replace(/(?<=^sqlite:).+/, (file) => config.urlOrFile(file, [key], false));
  command.setOptionValueWithSource(
    name,
    FILE_SETTINGS.includes(name)
      ? config.urlOrFile(String(parsed), [key], !/^(secretFile|usageFolder)$/.test(name))
      : parsed,
    'config',
  );
}
