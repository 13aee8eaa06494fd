import type { AgentCard, SecurityScheme } from '../../model/card.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { shellWord } from '../../model/shell.js';
import type { Part } from '../../model/task.js';
import { writeRequest } from '../../wire/operations.js';
import type { ProtocolVersion } from '../../wire/version.js';

// The command is pasted into a shell, so it takes from the card only what no shell or curl could act on.
const PLAIN_NAME = /^\w[\w.-]*$/;
const PLAIN_TEXT = /^[\p{L}\p{M}\p{N} .,?!:'()%+/-]{1,200}$/u;
const PLAIN_URI = /^[\w:/.#?=&%+~@-]+$/;
const PLAIN_MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+$/;

/** How a command presents one credential, which it takes from the shell's variable `variable`. */
interface Credential {
  variable: string;
  option?: string;
  query?: string;
}

/** The credentials for the first of the card's requirements. */
export function credentialsFor({ securitySchemes = {}, securityRequirements }: AgentCard): Credential[] {
  const [required] = securityRequirements ?? [];
  const names = required ? Object.keys(required.schemes) : Object.keys(securitySchemes).slice(0, 1);
  return names.flatMap((name, index) => credentialFor(securitySchemes[name] ?? {}, index ? `_${index + 1}` : '') ?? []);
}

function credentialFor(scheme: SecurityScheme, suffix: string): Credential | undefined {
  const { apiKeySecurityScheme: key, httpAuthSecurityScheme: http, mtlsSecurityScheme: mtls } = scheme;
  const using = (name: string, write: (value: string) => Omit<Credential, 'variable'>) => ({
    variable: name + suffix,
    ...write(`$${name}${suffix}`),
  });
  if (!PLAIN_NAME.test(key?.name ?? http?.scheme ?? 'Bearer')) return undefined;
  if (key?.location === 'query') return using('API_KEY', (value) => ({ query: `${key.name}=${value}` }));
  if (key?.location === 'cookie') return using('API_KEY', (value) => ({ option: `-H "Cookie: ${key.name}=${value}"` }));
  if (key) return using('API_KEY', (value) => ({ option: `-H "${key.name}: ${value}"` }));
  if (mtls) return using('CERT_AND_KEY_FILE', (value) => ({ option: `--cert "${value}"` }));
  const kind = http?.scheme.toLowerCase() ?? 'bearer';
  if (kind === 'basic') return using('USER_AND_PASSWORD', (value) => ({ option: `-u "${value}"` }));
  const prefix = kind === 'bearer' ? 'Bearer' : http?.scheme;
  return using('TOKEN', (value) => ({ option: `-H "Authorization: ${prefix} ${value}"` }));
}

/** A curl command that sends the agent at `url` a message over JSON-RPC. */
export function sampleCall(card: AgentCard, url: string, version: ProtocolVersion): string {
  const { codec, methods } = version.jsonRpc;
  const messageId = crypto.randomUUID().slice(0, 8);
  const message = { messageId, role: 'ROLE_USER' as const, parts: [samplePart(card)] };
  const params = writeRequest(codec, 'sendMessage', { message }, {});
  const body = stringifyJson({ jsonrpc: '2.0', id: 1, method: methods.sendMessage, params })
    // So that it reads in lines, and wraps between fields.
    .replaceAll(',"', ', "')
    .replace(/ (?="(params|parts|configuration)":)/g, '\n    ');

  const credentials = credentialsFor(card);
  const query = credentials.flatMap(({ query }) => query ?? []).join('&');
  const extensions = card.capabilities.extensions?.filter(({ uri, required }) => required && PLAIN_URI.test(uri)) ?? [];
  const headers = [
    'Content-Type: application/json',
    `A2A-Version: ${version.id}`,
    ...extensions.map(({ uri }) => `${version.extensionHeaders[0]}: ${uri}`),
  ];
  return [
    `curl ${shellWord(url)}${query && `"?${query}"`}`,
    ...headers.map((header) => `-H ${shellWord(header)}`),
    ...credentials.flatMap(({ option }) => option ?? []),
    // An id that is used again is taken for a retry, and gets the first answer.
    `-d ${shellWord(body).replace(messageId, () => `${messageId}-'$RANDOM$(date +%s)'`)}`,
  ].join(' \\\n  ');
}

/** A part of a type that the agent takes. */
function samplePart({ defaultInputModes, skills }: AgentCard): Part {
  const modes = [...defaultInputModes, ...skills.flatMap(({ inputModes = [] }) => inputModes)];
  if (modes.length === 0 || modes.some((mode) => /^(text|\*\/\*)/i.test(mode)))
    return { text: skills.flatMap(({ examples = [] }) => examples).find((text) => PLAIN_TEXT.test(text)) ?? 'Hello' };
  if (modes.some((mode) => /[/+]json\b|^(data|application\/\*)$/i.test(mode))) return { data: {} };
  const mediaType = modes.map((mode) => mode.replace('/*', '/example')).find((mode) => PLAIN_MEDIA_TYPE.test(mode));
  return { url: 'https://example.com/your-file', mediaType };
}
