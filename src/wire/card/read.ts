import type { AgentCapabilities, AgentCard, AgentCardSignature, AgentExtension, AgentSkill } from '../../model/card.js';
import { type Fields, isObject, type JsonObject } from '../../model/json.js';
import { CardObjectReader, withoutUndefined } from './fields.js';
import { invalidCard, readInterfaces } from './interfaces.js';
import { type CardSecurity, readSecurity } from './security.js';

/** What `readCard` returns. */
export interface CardReading {
  /** The card in the JSON of 1.0. It is valid even if the input was not. */
  card: AgentCard;
  /** What had to be changed, each with its path. */
  repairs: string[];
  /** The top-level fields that A2A does not define. */
  unknownFields: Fields;
  /** True if the card states no protocol version, or one that contradicts its own layout. */
  versionInDoubt: boolean;
}

/**
 * Reads an agent card of either version, and repairs common mistakes. It throws `INVALID_AGENT_CARD` only if it finds
 * no address to call. `baseUrl` is where the card was fetched from, and `endpoint` is the address to use if the card
 * has none.
 *
 * @example
 * import { readCard } from 'a2a-interop/wire';
 *
 * const { card, repairs } = readCard({ name: 'Weather', url: 'https://agent.example.com', protocolVersion: '0.3.0' });
 * console.log(card.supportedInterfaces, repairs);
 */
export function readCard(
  json: unknown,
  { baseUrl, endpoint }: { baseUrl?: string; endpoint?: string } = {},
): CardReading {
  if (!isObject(json)) throw invalidCard('it is not a JSON object');
  const repairs: string[] = [];
  const fields = new CardObjectReader(json, '', repairs);
  const { interfaces, versionInDoubt } = readInterfaces(fields, baseUrl, endpoint);
  const security = readSecurity(fields);
  const modes = (key: string) =>
    fields.texts(key) ?? fields.repair(key, 'is missing, and is set to text/plain') ?? ['text/plain'];

  const card = withoutUndefined<AgentCard>({
    name: fields.textOr('name', 'Unnamed agent'),
    description: fields.textOr('description', ''),
    version: fields.textOr('version', '0.0.0'),
    supportedInterfaces: interfaces,
    provider: readProvider(fields),
    documentationUrl: fields.text('documentationUrl') || undefined,
    iconUrl: fields.text('iconUrl') || undefined,
    capabilities: readCapabilities(fields),
    securitySchemes: security.securitySchemes,
    securityRequirements: security.securityRequirements,
    defaultInputModes: modes('defaultInputModes'),
    defaultOutputModes: modes('defaultOutputModes'),
    skills: readSkills(fields, security),
    signatures: readSignatures(fields),
  });
  return { card, repairs, unknownFields: fields.rest(), versionInDoubt };
}

function readProvider(card: CardObjectReader): AgentCard['provider'] {
  const fields = card.child('provider');
  if (!fields) return undefined;
  const [organization, url] = [fields.text('organization') ?? fields.text('name'), fields.text('url')];
  if (organization === undefined || url === undefined)
    return card.repair('provider', 'needs both organization and url, and is left out');
  return fields.done({ organization, url });
}

function readCapabilities(card: CardObjectReader): AgentCapabilities {
  const isGiven = card.json.capabilities != null;
  const fields = card.child('capabilities') ?? new CardObjectReader({}, 'capabilities', card.repairs);
  if (!isGiven) card.repair('capabilities', 'is missing, and is taken as none');
  const [in03, inDraft] = [card.flag('supportsAuthenticatedExtendedCard'), card.flag('supportsExtendedAgentCard')];
  return fields.done({
    streaming: fields.flag('streaming'),
    pushNotifications: fields.flag('pushNotifications'),
    stateTransitionHistory: fields.flag('stateTransitionHistory'),
    extendedAgentCard: fields.flag('extendedAgentCard') ?? in03 ?? inDraft,
    extensions: fields.children('extensions')?.flatMap(readExtension),
  });
}

function readExtension(fields: CardObjectReader): AgentExtension[] {
  const uri = fields.text('uri');
  if (!uri) return fields.repair('uri', 'is missing, so the extension is left out') ?? [];
  const params = fields.child('params')?.json as JsonObject | undefined;
  return [fields.done({ uri, description: fields.text('description'), required: fields.flag('required'), params })];
}

function readSkills(card: CardObjectReader, security: CardSecurity): AgentSkill[] {
  const items = card.list('skills') ?? card.repair('skills', 'is missing, and is taken as none') ?? [];
  return items.flatMap((item, index) => {
    const key = `skills[${index}]`;
    if (typeof item === 'string') {
      card.repair(key, 'is plain text, and becomes a skill of that name');
      return [{ id: item, name: item, description: item, tags: [item] }];
    }
    const fields = card.wrap(key, item);
    if (!fields) return [];
    const id = fields.textOr('id', typeof fields.json.name === 'string' ? fields.json.name : `skill-${index + 1}`);
    const name = fields.textOr('name', id);
    return fields.done({
      id,
      name,
      description: fields.textOr('description', name),
      tags: fields.texts('tags') ?? fields.repair('tags', "is missing, and is set to the skill's id") ?? [id],
      examples: fields.texts('examples'),
      inputModes: fields.texts('inputModes'),
      outputModes: fields.texts('outputModes'),
      securityRequirements: security.readRequirements(fields),
    });
  });
}

function readSignatures(card: CardObjectReader): AgentCardSignature[] | undefined {
  const signatures = card.children('signatures')?.flatMap((fields) => {
    const [header, signature] = [fields.text('protected'), fields.text('signature')];
    if (!header || !signature) return fields.repair('signature', 'is incomplete, and is left out') ?? [];
    return fields.done({
      protected: header,
      signature,
      header: fields.child('header')?.json as JsonObject | undefined,
    });
  });
  return signatures?.length ? signatures : undefined;
}
