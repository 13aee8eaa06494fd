import { type Fields, isObject } from '../model/json.js';
import type { Binding } from '../model/service.js';
import { BINDINGS } from '../model/service.js';
import { SCHEME_TYPES } from '../wire/card/security.js';
import { camelCase } from '../wire/read/object.js';
import { majorMinor } from '../wire/version-number.js';

// How each stock client, with default settings, reads a card. The tests hold this to what the real ones do.

export interface CardFault {
  about: 'card' | 'security';
  reason: string;
  /** The card follows the spec, and the SDK does not. */
  isSdksOwn?: true;
}

export interface StockSdk {
  name: string;
  version: string;
  bindings: readonly Binding[];
  /** The headers with which it asks for the card. */
  cardHeaders: Record<string, string>;
  /** What stops it from parsing the card. */
  faultIn(card: Fields): CardFault | undefined;
  /** The address that it would call. */
  addressIn(card: Fields, binding: Binding): unknown;
}

const GO = { 'user-agent': 'Go-http-client/1.1 (a2a-interop check)' };
const ASKS_FOR_1_0 = { 'a2a-version': '1.0' };

export const STOCK_SDKS: readonly StockSdk[] = [
  {
    name: 'JavaScript @a2a-js/sdk 0.3',
    version: '0.3',
    bindings: BINDINGS,
    cardHeaders: {},
    faultIn: () => undefined,
    addressIn: (card, binding) => address03(card, binding) ?? address03(upperCased(card), binding),
  },
  {
    name: 'Python a2a-sdk 0.3',
    version: '0.3',
    bindings: BINDINGS,
    cardHeaders: {},
    faultIn: (card) =>
      missingField(camelCased(card)) ??
      wrongType(camelCased(card)) ??
      unreadableScheme(
        camelCased(card),
        (scheme) => !('type' in scheme) || hasKnownType(scheme),
        'has no type that 0.3 knows',
      ),
    addressIn: (card, binding) => address03(camelCased(card), binding),
  },
  {
    name: 'Go a2a-go 0.3',
    version: '0.3',
    bindings: ['JSONRPC', 'GRPC'],
    cardHeaders: GO,
    faultIn: (card) => wrongType(card) ?? unreadableScheme(card, hasKnownType, 'has no type that 0.3 knows'),
    addressIn: (card, binding) => address03({ preferredTransport: '', ...card }, binding),
  },
  {
    name: 'JavaScript @a2a-js/sdk 1.x',
    version: '1.0',
    bindings: BINDINGS,
    cardHeaders: ASKS_FOR_1_0,
    faultIn: () => undefined,
    addressIn: address10,
  },
  {
    name: 'Python a2a-sdk 1.x',
    version: '1.0',
    bindings: BINDINGS,
    cardHeaders: ASKS_FOR_1_0,
    faultIn: (card) => wrongType(camelCased(card)),
    addressIn: (card, binding) => address10(camelCased(card), binding),
  },
  {
    name: 'Go a2a-go 2.x',
    version: '1.0',
    bindings: BINDINGS,
    cardHeaders: GO,
    faultIn: (card) =>
      wrongType(card) ?? unreadableScheme(card, isWrapped, 'is not in the form of 1.0') ?? listedScopes(card),
    addressIn: address10,
  },
];

const objects = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isObject) : []);

function address03(card: Fields, binding: Binding): unknown {
  if (card.url && (card.preferredTransport ?? 'JSONRPC') === binding) return card.url;
  return objects(card.additionalInterfaces).find(({ transport }) => transport === binding)?.url;
}

function address10(card: Fields, binding: Binding): unknown {
  return objects(card.supportedInterfaces).find(
    ({ protocolBinding, protocolVersion = '1.0' }) =>
      protocolBinding === binding && majorMinor(String(protocolVersion)) === '1.0',
  )?.url;
}

function upperCased(card: Fields): Fields {
  return { ...card, preferredTransport: String(card.preferredTransport).toUpperCase() };
}

/** Python takes snake_case too. */
function camelCased(card: Fields): Fields {
  const renamed = (fields: Fields) =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [camelCase(key), value]));
  const { supportedInterfaces, ...rest } = renamed(card);
  return { ...rest, supportedInterfaces: objects(supportedInterfaces).map(renamed) };
}

function missingField(card: Fields): CardFault | undefined {
  const lacks = (path: string, fields: Fields, names: string[]) =>
    names.filter((name) => fields[name] == null).map((name) => path + name);
  const [missing] = [
    ...lacks('', card, [
      'url',
      'name',
      'description',
      'version',
      'capabilities',
      'defaultInputModes',
      'defaultOutputModes',
      'skills',
    ]),
    ...objects(card.skills).flatMap((skill, index) =>
      lacks(`skills[${index}].`, skill, ['id', 'name', 'description', 'tags']),
    ),
    ...objects([card.provider]).flatMap((provider) => lacks('provider.', provider, ['organization', 'url'])),
  ];
  return missing ? { about: 'card', reason: `${missing} is missing` } : undefined;
}

function wrongType(card: Fields): CardFault | undefined {
  const isText = (value: unknown) => typeof value === 'string';
  const listOf = (isItem: (item: unknown) => boolean) => (value: unknown) =>
    Array.isArray(value) && value.every(isItem);
  const wrong = (path: string, fields: Fields, names: string[], isRight: (value: unknown) => boolean, what: string) =>
    names
      .filter((name) => fields[name] != null && !isRight(fields[name]))
      .map((name) => `${path}${name} is not ${what}`);
  const [reason] = [
    ...wrong('', card, ['name', 'description', 'version'], isText, 'text'),
    ...wrong('', card, ['capabilities', 'provider', 'securitySchemes'], isObject, 'an object'),
    ...wrong('', card, ['defaultInputModes', 'defaultOutputModes'], listOf(isText), 'a list of text'),
    ...wrong('', card, ['skills'], listOf(isObject), 'a list of objects'),
    ...objects(card.skills).flatMap((skill, index) =>
      wrong(
        `skills[${index}].`,
        skill,
        ['tags', 'examples', 'inputModes', 'outputModes'],
        listOf(isText),
        'a list of text',
      ),
    ),
  ];
  return reason ? { about: 'card', reason } : undefined;
}

function hasKnownType({ type }: Fields): boolean {
  return Object.values(SCHEME_TYPES).includes(String(type));
}

export function isWrapped(scheme: Fields): boolean {
  return Object.keys(scheme).some((key) => key in SCHEME_TYPES);
}

export function unreadableScheme(
  card: Fields,
  canRead: (scheme: Fields) => boolean,
  why: string,
): CardFault | undefined {
  const [name] =
    Object.entries(isObject(card.securitySchemes) ? card.securitySchemes : {}).find(
      ([, scheme]) => !isObject(scheme) || !canRead(scheme),
    ) ?? [];
  return name === undefined ? undefined : { about: 'security', reason: `the security scheme ${name} ${why}` };
}

function listedScopes(card: Fields): CardFault | undefined {
  const requirements = [card, ...objects(card.skills)].flatMap((holder) => objects(holder.securityRequirements));
  const hasLists = requirements.some(({ schemes }) => isObject(schemes) && Object.values(schemes).some(isObject));
  return hasLists
    ? { about: 'security', reason: "it cannot read securityRequirements in the spec's own form", isSdksOwn: true }
    : undefined;
}
