import { z } from 'zod';
import { checkForwardedName } from '../../gateway/header-rules.js';
import { OAUTH_METHODS } from '../../model/credentials.js';
import { splitList } from '../../model/headers.js';
import { BINDING_NAMES } from '../../model/operations.js';
import { findVersion, VERSION_IDS } from '../../wire/versions.js';
import { checkEndpoint } from '../flags/calling.js';
import type { ConfigFile } from './config-file.js';

/** YAML reads an unquoted 1.0 or 007 as a number, so every scalar is taken as it was typed. */
const textSchema = z.string().trim().min(1, 'must not be empty');
export const booleanSchema = z.stringbool({ error: 'must be true or false' });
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

export type AgentEntry = z.output<typeof agentSchema>;

/** Validates one entry under `agents`, which may be only a URL. It throws an error that names the line. */
export function parseAgent(given: unknown, config: ConfigFile, name: string): AgentEntry {
  const parsed = agentSchema.safeParse(typeof given === 'string' ? { url: given } : (given ?? {}), {
    error: describeIssue,
  });
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  // A misspelt key also makes a required one go missing, so it is reported first.
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
  const { path, message } = unknown ?? (issues[0] as z.core.$ZodIssue);
  throw config.errorAt(['agents', name, ...path, ...(unknown?.keys.slice(0, 1) ?? [])], message);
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
