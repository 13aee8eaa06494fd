import { type Fields, isObject } from '../../model/json.js';

// ADK's request for credentials holds the tool's whole `AuthConfig`, with the operator's secrets in it.
// https://github.com/google/adk-js/blob/main/core/src/auth/auth_handler.ts

/** `true` allows a string, or a list or map of strings. */
interface AllowList {
  [field: string]: true | AllowList;
}

const FLOW: AllowList = { authorizationUrl: true, tokenUrl: true, refreshUrl: true, scopes: true };
const CREDENTIAL: AllowList = {
  authType: true,
  oauth2: { clientId: true, authUri: true, state: true, redirectUri: true },
};

/** All that a caller may see of such a request. */
const REQUEST: AllowList = {
  functionCallId: true,
  message: true,
  authConfig: {
    credentialKey: true,
    authScheme: {
      type: true,
      description: true,
      name: true,
      in: true,
      scheme: true,
      bearerFormat: true,
      openIdConnectUrl: true,
      authorizationEndpoint: true,
      tokenEndpoint: true,
      scopes: true,
      flows: { implicit: FLOW, password: FLOW, clientCredentials: FLOW, authorizationCode: FLOW },
    },
    rawAuthCredential: CREDENTIAL,
    exchangedAuthCredential: CREDENTIAL,
  },
};

export function withoutSecrets(args: Fields): Fields {
  return pick(args, REQUEST);
}

function pick(source: Fields, allowed: AllowList): Fields {
  const picked: Fields = {};
  for (const [name, rule] of Object.entries(allowed)) {
    const key = keyOf(source, name);
    const value = source[key];
    if (rule === true ? isText(value) : isObject(value))
      picked[key] = rule === true ? value : pick(value as Fields, rule);
  }
  return picked;
}

function isText(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'string';
  return Object.values(value).every((item) => typeof item === 'string');
}

/** ADK writes and reads these fields in both camel case and snake case. */
function keyOf(source: Fields, name: string): string {
  return name in source ? name : name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

export function fieldAt(source: unknown, ...path: string[]): unknown {
  return path.reduce((value, name) => (isObject(value) ? value[keyOf(value, name)] : undefined), source);
}

/**
 * The caller's answer to a request with these `args`, as ADK needs it. A workflow's node exchanges an authorization code
 * with the client secret that it finds in the answer, which the caller never had.
 * https://github.com/google/adk-js/blob/main/core/src/workflow/utils/hitl_utils.ts
 */
export function completeCredentials(args: Fields, response: Fields): Fields {
  const config = fieldAt(withoutSecrets(args), 'authConfig') as Fields | undefined;
  const given = fieldAt(response, 'exchangedAuthCredential');
  if (!isObject(given)) return response;
  const [authCode, authResponseUri] = ['authCode', 'authResponseUri'].map((name) => fieldAt(given, 'oauth2', name));
  const requested = fieldAt(config, 'exchangedAuthCredential') as Fields | undefined;
  if (!isObject(requested?.oauth2) || !(authCode || authResponseUri))
    return { ...config, exchangedAuthCredential: given };

  const oauth2 = { ...requested.oauth2, authCode, authResponseUri };
  // Not enumerable, since a workflow also gets the message as its input, and may show that to a model or the caller.
  for (const name of ['clientSecret', 'codeVerifier'])
    Object.defineProperty(oauth2, name, {
      value: fieldAt(args, 'authConfig', 'exchangedAuthCredential', 'oauth2', name),
    });
  return { ...config, exchangedAuthCredential: { ...requested, oauth2 } };
}
