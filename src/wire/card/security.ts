import type { AgentCard, OAuthFlows, SecurityRequirement, SecurityScheme } from '../../model/card.js';
import { SCHEME_TYPES } from '../../model/card.js';
import { camelCase } from '../../model/fields.js';
import { type Fields, isObject } from '../../model/json.js';
import { readLeakedOneof } from '../../peers/js-sdk.js';
import { type CardObjectReader, withoutUndefined } from './fields.js';

const WRAPPERS = Object.keys(SCHEME_TYPES) as (keyof SecurityScheme)[];

const FLOW_URLS: Record<keyof OAuthFlows, string[]> = {
  authorizationCode: ['authorizationUrl', 'tokenUrl'],
  clientCredentials: ['tokenUrl'],
  deviceCode: ['deviceAuthorizationUrl', 'tokenUrl'],
  implicit: ['authorizationUrl'],
  password: ['tokenUrl'],
};

/** More alternatives than any real card has. Splitting OAuth schemes multiplies them. */
const MAX_ALTERNATIVES = 256;

export interface CardSecurity extends Pick<AgentCard, 'securitySchemes' | 'securityRequirements'> {
  /** Reads the requirements of a skill. */
  readRequirements(holder: CardObjectReader): SecurityRequirement[] | undefined;
}

export function readSecurity(card: CardObjectReader): CardSecurity {
  const schemes = new Map<string, SecurityScheme>();
  /** 1.0 allows one OAuth flow to a scheme, so a scheme with more becomes several, each with a name of its own. */
  const namesOf = new Map<string, string[]>();
  const declared = card.child('securitySchemes');

  for (const [name, json] of Object.entries(declared?.json ?? {})) {
    const fields = declared?.wrap(name, json);
    const forms = fields ? readScheme(fields) : [];
    const names = forms.map((form, index) => {
      let formName = index === 0 ? name : `${name}-${Object.keys(form.oauth2SecurityScheme?.flows ?? {})[0]}`;
      while (index > 0 && Object.hasOwn(declared?.json ?? {}, formName)) formName += '_';
      schemes.set(formName, form);
      return formName;
    });
    if (names.length > 1)
      declared?.repair(name, `has several OAuth flows, and becomes the alternatives ${names.join(', ')}`);
    if (names.length > 0) namesOf.set(name, names);
  }

  const readRequirements = (holder: CardObjectReader) => {
    const [wrapped, flat] = [holder.children('securityRequirements'), holder.children('security')];
    const requirements = (wrapped?.length ? wrapped : (flat ?? wrapped))?.flatMap((fields) =>
      readRequirement(fields, namesOf),
    );
    return requirements?.length ? requirements : undefined;
  };

  let securityRequirements = readRequirements(card);
  const earliest = readAuthentication(card, schemes.size === 0);
  for (const scheme of earliest) schemes.set(scheme, { httpAuthSecurityScheme: { scheme } });
  if (earliest.length > 0) securityRequirements ??= earliest.map((scheme) => ({ schemes: { [scheme]: { list: [] } } }));

  return {
    securitySchemes: schemes.size > 0 ? Object.fromEntries(schemes) : undefined,
    securityRequirements,
    readRequirements,
  };
}

/** The HTTP schemes named in the `authentication` block of A2A 0.1. */
function readAuthentication(card: CardObjectReader, isNeeded: boolean): string[] {
  const block = card.child('authentication');
  if (!block) return [];
  const named = (block.texts('schemes') ?? []).map((scheme) => scheme.toLowerCase());
  const known = isNeeded ? named.filter((scheme) => scheme === 'bearer' || scheme === 'basic') : [];
  card.repair(
    'authentication',
    `is from A2A 0.1, and ${known.length > 0 ? `becomes the security scheme ${known.join(', ')}` : 'is left out'}`,
  );
  return known;
}

function unwrapOneof(fields: CardObjectReader, key: string): CardObjectReader {
  const choice = readLeakedOneof(fields.json[key]);
  if (!choice) return fields;
  fields.repair(key, `is an SDK's in-memory form, and is read as ${Object.keys(choice)[0]}`);
  return fields.wrap(key, choice) ?? fields;
}

function readScheme(given: CardObjectReader): SecurityScheme[] {
  const outer = unwrapOneof(given, 'scheme');
  const wrapped = WRAPPERS.find((wrapper) =>
    Object.keys(outer.json).some((key) => camelCase(key) === wrapper && outer.json[key]),
  );
  const fields = wrapped ? outer.child(wrapped) : outer;
  const type = wrapped ? SCHEME_TYPES[wrapped] : outer.text('type');
  const drop = (why: string) => {
    given.repairs.push(`${given.path} ${why}, and is left out`);
    return [];
  };
  if (!fields) return [];
  const description = fields.text('description') || undefined;

  switch (type?.toLowerCase().replace(/[-_]/g, '')) {
    case 'apikey': {
      const location = (fields.text('in') ?? fields.textOr('location', 'header')).toLowerCase();
      const name = fields.text('name');
      if (!name) return drop('names no key');
      if (location !== 'header' && location !== 'query' && location !== 'cookie')
        return drop('is not in a header, query or cookie');
      return [{ apiKeySecurityScheme: fields.done({ location, name, description }) }];
    }
    case 'bearer':
      fields.repair('type', 'bearer is read as the HTTP scheme bearer');
      return [{ httpAuthSecurityScheme: withoutUndefined({ scheme: 'bearer', description }) }];
    case 'http': {
      const scheme = fields.textOr('scheme', 'bearer');
      return [
        {
          httpAuthSecurityScheme: fields.done({
            scheme,
            bearerFormat: fields.text('bearerFormat') || undefined,
            description,
          }),
        },
      ];
    }
    case 'oauth2': {
      const flows = readFlows(fields.child('flows'));
      const shared = fields.done({ oauth2MetadataUrl: fields.text('oauth2MetadataUrl') || undefined, description });
      return flows.length > 0
        ? flows.map((flow) => ({ oauth2SecurityScheme: { flows: flow, ...shared } }))
        : drop('has no usable OAuth flow');
    }
    case 'openidconnect': {
      const openIdConnectUrl = fields.text('openIdConnectUrl');
      return openIdConnectUrl
        ? [{ openIdConnectSecurityScheme: fields.done({ openIdConnectUrl, description }) }]
        : drop('has no openIdConnectUrl');
    }
    case 'mutualtls':
      return [{ mtlsSecurityScheme: fields.done({ description }) }];
    default:
      return drop('is of no type that A2A knows');
  }
}

function readFlows(given: CardObjectReader | undefined): OAuthFlows[] {
  const flows = given && unwrapOneof(given, 'flow');
  return Object.entries(FLOW_URLS).flatMap(([name, urlKeys]) => {
    const fields = flows?.child(name);
    if (!fields) return [];
    const flow: Fields = Object.fromEntries(urlKeys.map((key) => [key, fields.text(key)]));
    const missing = urlKeys.find((key) => !flow[key]);
    if (missing) return fields.repair(missing, 'is missing, so the flow is left out') ?? [];
    flow.refreshUrl = fields.text('refreshUrl') || undefined;
    flow.scopes = readScopes(fields);
    if (name === 'authorizationCode') flow.pkceRequired = fields.flag('pkceRequired');
    return [{ [name]: fields.done(flow) }];
  });
}

function readScopes(flow: CardObjectReader): Record<string, string> {
  if (Array.isArray(flow.json.scopes)) {
    flow.repair('scopes', 'is a list, and is read as scopes with no descriptions');
    return Object.fromEntries((flow.texts('scopes') ?? []).map((scope) => [scope, '']));
  }
  const scopes = Object.entries(flow.child('scopes')?.json ?? {});
  return Object.fromEntries(
    scopes.map(([scope, description]) => [scope, typeof description === 'string' ? description : '']),
  );
}

/** Takes `{ name: [scopes] }`, `{ schemes: { name: { list } } }` and `{ schemes: { name: [scopes] } }`. */
function readRequirement(fields: CardObjectReader, namesOf: Map<string, string[]>): SecurityRequirement[] {
  const needs = isObject(fields.json.schemes) ? fields.json.schemes : fields.json;
  let alternatives: SecurityRequirement[] = [{ schemes: {} }];
  for (const [name, scopes] of Object.entries(needs)) {
    const given = isObject(scopes) ? scopes.list : scopes;
    const list = [given].flat().filter((scope) => typeof scope === 'string');
    const names = namesOf.get(name) ?? fields.repair(name, 'names a scheme that the card does not define') ?? [name];
    alternatives = alternatives
      .flatMap(({ schemes }) => names.map((formName) => ({ schemes: { ...schemes, [formName]: { list } } })))
      .slice(0, MAX_ALTERNATIVES);
  }
  return alternatives;
}
