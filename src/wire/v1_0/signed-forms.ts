import { mapItems, mapValues, omit, withoutEmptyValues } from '../../model/fields.js';
import { type Fields, isObject } from '../../model/json.js';
import { readLeakedOneof, signedFormOfJsSdk } from '../../peers/js-sdk.js';
import { grpcService } from './grpc.js';

/** The lists that stay even when they are empty, because the proto requires them. */
const REQUIRED_LISTS = ['skills', 'tags', 'defaultInputModes', 'defaultOutputModes'];

export function signedForms(json: Fields): Fields[] {
  const card = asMessage(json, 'AgentCard') as Fields;
  // The SDKs drop every empty value, against the spec's own example.
  // https://github.com/a2aproject/a2a-python/blob/v1.1.0/src/a2a/utils/signing.py#L153-L182
  const bySdks = (withoutEmptyValues(card) ?? {}) as Fields;
  const bySpec =
    isObject(card.securitySchemes) && Object.keys(card.securitySchemes).length === 0
      ? omit(card, 'securitySchemes')
      : card;
  return [bySdks, bySpec, signedFormOfJsSdk(bySdks)];
}

/** What is left of `json` after parsing it as a message and writing it again. */
function asMessage(json: unknown, name: string): unknown {
  const fields = grpcService.messages[name];
  if (!fields || !isObject(json)) return json;
  const choice = Object.values(json).map(readLeakedOneof).find(Boolean);
  const given = choice && (name === 'SecurityScheme' || name === 'OAuthFlows') ? choice : json;
  const entries = Object.entries(fields).flatMap(([key, [, type]]) => {
    const value = given[key];
    const inner = /\w+(?=>|\[|\?|$)/.exec(type)?.[0] ?? '';
    const isEmptyList = Array.isArray(value) && value.length === 0 && !REQUIRED_LISTS.includes(key);
    const isDefault =
      isEmptyList ||
      (type === 'bool' && value === false) ||
      (type === 'string' && value === '' && (key !== 'description' || !/^Agent(Card|Skill)$/.test(name)));
    if (value == null || isDefault) return [];
    if (type.startsWith('map<') && isObject(value)) return [[key, mapValues(value, (item) => asMessage(item, inner))]];
    return [[key, mapItems(value, (item) => asMessage(item, inner)) ?? asMessage(value, inner)]];
  });
  return Object.fromEntries(entries);
}
