import type { Command } from 'commander';
import { z } from 'zod';
import { agentPlatform } from '../../client/discovery.js';
import type { GatewayAgent } from '../../gateway/agent-options.js';
import { checkForwardedName } from '../../gateway/header-rules.js';
import { type CredentialOptions, OAUTH_METHODS } from '../../model/credentials.js';
import { splitList } from '../../model/headers.js';
import { isObject } from '../../model/json.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { NODE_CLIENT_PLATFORM } from '../../node/client-platform.js';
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

const headerText = textSchema.regex(/^[ -~]*$/, 'must be printable ASCII');
const fileSchema = z.strictObject({ file: textSchema });

const oauthSchema = z.strictObject({
  tokenUrl: httpUrl,
  clientId: textSchema,
  clientSecret: z.union([textSchema, fileSchema]).optional(),
  scopes: oneOrMany(textSchema).optional(),
  audience: textSchema.optional(),
  resource: textSchema.optional(),
  authMethod: textSchema.pipe(z.enum(OAUTH_METHODS)).optional(),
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
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.union([headerText, fileSchema.extend({ prefix: headerText.optional() })]))
    .optional(),
  oauth: oauthSchema.optional(),
  tls: z.strictObject({ ca: textSchema, cert: textSchema, key: textSchema }).partial().optional(),
  timeout: textSchema.regex(/^\d{1,6}(\.\d+)?$/, 'must be a number of seconds').optional(),
  base64Twice: booleanSchema.optional(),
  allowOrigin: oneOrMany(httpUrl).optional(),
  trustKeys: textSchema.optional(),
});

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

/** Reads a gateway's YAML or JSON file. Its top-level keys set the command's flags, unless those were given. */
export function readConfig(file: string, command: Command): Map<string, GatewayAgent> {
  const config = new ConfigFile(file);
  const { agents, ...settings } = config.read();
  // On a reload, a key that has been taken out of the file goes back to its default.
  for (const option of command.options)
    if (command.getOptionValueSource(option.attributeName()) === 'config')
      command.setOptionValueWithSource(option.attributeName(), option.defaultValue, 'default');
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
      ...readCredentials(rest, config, name),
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

/** An agent's credentials, with their files found and tried. */
function readCredentials(
  { headers, oauth, tls }: Pick<z.output<typeof agentSchema>, 'headers' | 'oauth' | 'tls'>,
  config: ConfigFile,
  name: string,
): CredentialOptions {
  const locate = <Value extends string | { file: string } | undefined>(value: Value): Value =>
    typeof value === 'object' ? { ...value, file: config.pathOf(value.file) } : value;
  const locatePem = (value: string | undefined) =>
    value && (value.includes('-----BEGIN') ? value : config.pathOf(value));
  const credentials = {
    tls: tls && { ca: locatePem(tls.ca), cert: locatePem(tls.cert), key: locatePem(tls.key) },
    headers: headers && Object.fromEntries(Object.entries(headers).map(([header, value]) => [header, locate(value)])),
    oauth: oauth && { ...oauth, clientSecret: locate(oauth.clientSecret), scopes: oauth.scopes?.flatMap(splitList) },
  };
  // One key more each time, so that a mistake is named with its own line.
  const tried: CredentialOptions = {};
  for (const [key, value] of Object.entries(credentials)) {
    try {
      agentPlatform(NODE_CLIENT_PLATFORM, Object.assign(tried, { [key]: value }));
    } catch (error) {
      throw config.mistake(['agents', name, key], `is not valid. ${(error as Error).message}`);
    }
  }
  return credentials;
}

function describeIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'unrecognized_keys') {
    const { shape } = issue.inst as z.ZodObject;
    return `is not a setting ${'url' in shape ? 'of an agent' : 'here'}. Those are ${Object.keys(shape).join(', ')}`;
  }
  if (issue.code === 'invalid_union') return 'must be a single value, or name a file as in { file: token.txt }';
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
      if (typeof item !== 'string' || (items.length > 1 && !/^(allow|versions|forwardHeader|corsOrigin)/.test(name)))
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
    FILE_SETTINGS.includes(name)
      ? config.urlOrFile(String(parsed), [key], !/^(secretFile|usageFolder)$/.test(name))
      : parsed,
    'config',
  );
}
