import type { Command } from 'commander';
import { z } from 'zod';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { checkForwardedName } from '../../gateway/header-rules.js';
import { splitList } from '../../model/headers.js';
import { isObject } from '../../model/json.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { findVersion, VERSION_IDS } from '../../wire/versions.js';
import { checkEndpoint } from '../flags/calling.js';
import { ConfigFile } from './config-file.js';

/** YAML reads an unquoted 1.0 or 007 as a number, so every scalar is taken as it was typed. */
const textSchema = z.string().trim().min(1, 'must not be empty');
const booleanSchema = z.stringbool({ error: 'must be true or false' });
const httpUrl = textSchema.regex(/^https?:\/\/\S+$/i, 'must be a URL that starts with http:// or https://');
const oneOrMany = <Item extends z.ZodType>(item: Item) => z.preprocess((value) => [value].flat(), z.array(item));
/** Text that passes the same check as the flag's value. */
const checkedText = (check: (text: string) => unknown) =>
  textSchema.superRefine((text, context) => {
    try {
      check(text);
    } catch (error) {
      context.addIssue(`is not valid. ${(error as Error).message}`);
    }
  });

const agentSchema = z.strictObject({
  url: textSchema,
  path: textSchema.regex(/^(\/[\w~-][\w.~-]*)*\/?$/, 'must be a path such as /agents/weather').optional(),
  version: textSchema
    .transform((stated) => findVersion(stated)?.id ?? stated)
    .pipe(z.enum(VERSION_IDS))
    .optional(),
  binding: textSchema.toUpperCase().pipe(z.enum(BINDING_NAMES)).optional(),
  endpoint: checkedText(checkEndpoint).optional(),
  forwardHeader: oneOrMany(checkedText((names) => splitList(names).map(checkForwardedName))).optional(),
  tenant: textSchema.optional(),
  id: textSchema.optional(),
  allow: oneOrMany(textSchema).optional(),
  allowMethod: oneOrMany(textSchema).optional(),
  callerHeader: checkedText(checkForwardedName).optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/), textSchema.regex(/^[ -~]*$/, 'must be printable ASCII')).optional(),
  timeout: textSchema.regex(/^\d{1,6}(\.\d+)?$/, 'must be a number of seconds').optional(),
  base64Twice: booleanSchema.optional(),
  allowOrigin: oneOrMany(httpUrl).optional(),
  trustKeys: textSchema.optional(),
});

const FILE_SETTINGS = ['tlsCert', 'tlsKey', 'signKey', 'secretFile', 'usageFolder', 'trustKeys'];

/** Reads a gateway's YAML or JSON file. Its top-level keys set the command's flags, unless those were given. */
export function readConfig(file: string, command: Command): Map<string, GatewayAgent> {
  const config = new ConfigFile(file);
  const { agents, ...settings } = config.read();
  for (const [key, value] of Object.entries(settings)) applySetting(command, config, key, value);
  if (!isObject(agents) || Object.keys(agents).length === 0)
    throw config.mistake(['agents'], 'must hold at least one agent, each under its name');

  const byPath = new Map<string, GatewayAgent>();
  for (const [name, given] of Object.entries(agents)) {
    const parsed = agentSchema.safeParse(typeof given === 'string' ? { url: given } : (given ?? {}), {
      error: describeIssue,
    });
    const [issue] = parsed.error?.issues.toSorted((issue) => (issue.code === 'unrecognized_keys' ? -1 : 0)) ?? [];
    if (issue)
      throw config.mistake(
        ['agents', name, ...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])],
        issue.message,
      );

    const {
      url,
      path = `/a2a/${encodeURIComponent(name)}`,
      timeout,
      allowOrigin,
      trustKeys,
      forwardHeader,
      allow,
      allowMethod,
      ...rest
    } = parsed.data as z.output<typeof agentSchema>;
    const ownPath = path.replace(/\/$/, '');
    if (byPath.has(ownPath)) throw config.mistake(['agents', name, 'path'], "is another agent's too");
    const source = config.urlOrFile(url, ['agents', name, 'url']);
    const agent = {
      ...rest,
      source,
      timeoutMs: timeout && Number(timeout) * 1000,
      allowOrigins: allowOrigin,
      allow: allow?.flatMap(splitList),
      allowMethods: allowMethod?.flatMap(splitList),
      forwardHeaders: forwardHeader?.flatMap(splitList),
      trustedKeys: trustKeys && config.urlOrFile(trustKeys, ['agents', name, 'trustKeys']),
    };
    byPath.set(
      ownPath,
      Object.fromEntries(Object.entries(agent).filter(([, value]) => value !== undefined)) as unknown as GatewayAgent,
    );
  }
  return byPath;
}

function describeIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'unrecognized_keys')
    return `is not a setting of an agent. Those are ${Object.keys(agentSchema.shape).join(', ')}`;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code !== 'invalid_type') return 'is not valid here';
  return issue.input === undefined
    ? 'is required'
    : `must be ${issue.expected === 'string' ? 'a single value' : 'a set of keys and values'}`;
}

function applySetting(command: Command, config: ConfigFile, key: string, value: unknown): void {
  const option = command.options.find(
    (candidate) => candidate.name() !== 'config' && (candidate.attributeName() === key || candidate.name() === key),
  );
  if (!option)
    throw config.mistake(
      [key],
      'is not a setting. The top-level keys are agents and the names of the flags, such as port and publicUrl',
    );
  const name = option.attributeName();
  if (['cli', 'env'].includes(command.getOptionValueSource(name) ?? '')) return;
  const items = [value].flat();
  let parsed: unknown;
  try {
    for (const item of items) {
      if (typeof item !== 'string' || (items.length > 1 && !/^(allow|versions|forwardHeader)/.test(name)))
        throw new Error('It must be a single value.');
      if (option.isBoolean() && !booleanSchema.safeParse(item).success) throw new Error('It must be true or false.');
      parsed = option.isBoolean() ? booleanSchema.parse(item) : (option.parseArg?.(item, parsed) ?? item);
    }
  } catch (error) {
    throw config.mistake([key], `is not valid. ${(error as Error).message}`);
  }
  if (name === 'store')
    parsed = String(parsed).replace(/(?<=^sqlite:).+/, (file) => config.urlOrFile(file, [key], false));
  command.setOptionValueWithSource(
    name,
    FILE_SETTINGS.includes(name) ? config.urlOrFile(String(parsed), [key], name !== 'secretFile') : parsed,
    'config',
  );
}
