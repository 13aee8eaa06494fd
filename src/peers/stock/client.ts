import { SCHEME_TYPES } from '../../model/card.js';
import { objectsIn } from '../../model/fields.js';
import type { Fields } from '../../model/json.js';
import { isObject } from '../../model/json.js';
import type { Binding } from '../../model/operations.js';
import { majorMinor } from '../../model/version-number.js';
import type { AnswerRules } from './answer-rules.js';

// How a stock client, with default settings, reads a card. `check` goes by this, and the tests hold it to the real ones.

export interface CardFault {
  about: 'card' | 'security';
  reason: string;
  /** The card follows the spec, and the SDK does not. */
  isSdkLimitation?: true;
}

export interface StockClient {
  name: string;
  version: string;
  bindings: readonly Binding[];
  /** The headers with which it asks for the card. */
  cardHeaders: Record<string, string>;
  /** What stops it from parsing the card. */
  faultIn(card: Fields): CardFault | undefined;
  /** Whether it can authenticate by a scheme that it has parsed. Default: by any. */
  canUseScheme?(scheme: Fields): boolean;
  /** The address that it would call. */
  addressIn(card: Fields, binding: Binding): unknown;
  answers: AnswerRules;
}

export function addressIn03Card(card: Fields, binding: Binding): unknown {
  if (card.url && (card.preferredTransport ?? 'JSONRPC') === binding) return card.url;
  return objectsIn(card.additionalInterfaces).find(({ transport }) => transport === binding)?.url;
}

/** Where a card has no 1.0, they all call a later 1.x as if it were. */
export function addressIn10Card(card: Fields, binding: Binding): unknown {
  const offered = objectsIn(card.supportedInterfaces).filter(({ protocolBinding }) => protocolBinding === binding);
  const versionOf = ({ protocolVersion = '1.0' }: Fields) => majorMinor(String(protocolVersion));
  const exact = offered.find((each) => versionOf(each) === '1.0');
  return (exact ?? offered.find((each) => versionOf(each).startsWith('1.')))?.url;
}

export function findWrongType(card: Fields): CardFault | undefined {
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
    ...objectsIn(card.skills).flatMap((skill, index) =>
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

export function hasKnownType({ type }: Fields): boolean {
  return Object.values(SCHEME_TYPES).includes(String(type));
}

export function isWrappedScheme(scheme: Fields): boolean {
  return Object.keys(scheme).some((key) => key in SCHEME_TYPES);
}

export function findUnreadableScheme(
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

export function isFlatScheme(scheme: Fields): boolean {
  return 'type' in scheme;
}
