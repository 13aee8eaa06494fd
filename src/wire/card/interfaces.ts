import type { AgentInterface } from '../../model/card.js';
import { A2aError } from '../../model/errors.js';
import { majorMinor } from '../../model/version-number.js';
import { type CardObjectReader, withoutUndefined } from './fields.js';

export interface CardInterfaces {
  interfaces: AgentInterface[];
  /** The card gives no version, or one at odds with its own layout. */
  versionInDoubt: boolean;
}

/** The endpoints that a card names, in either version's layout or both. It throws if there is none to use. */
export function readInterfaces(card: CardObjectReader, baseUrl: string | undefined, endpoint?: string): CardInterfaces {
  const interfaces: AgentInterface[] = [];
  const faults: string[] = [];
  let versionInDoubt = false;

  const add = (fields: CardObjectReader, binding: string, protocolVersion: string) => {
    const tenant = fields.text('tenant') || undefined;
    const url = readUrl(fields, binding, baseUrl, endpoint ? [] : faults) ?? endpoint;
    const isListed = (other: AgentInterface) =>
      other.url === url &&
      other.protocolBinding === binding &&
      other.protocolVersion === protocolVersion &&
      (other.tenant === tenant || !tenant);
    if (url && !interfaces.some(isListed))
      interfaces.push(withoutUndefined({ url, protocolBinding: binding, protocolVersion, tenant }));
  };
  const guess = (fields: CardObjectReader, version: string) => {
    versionInDoubt = true;
    return fields.repair('protocolVersion', `is missing, and is taken as ${version}; only a call can tell`) ?? version;
  };

  const cardVersion = readVersion(card);
  for (const fields of card.children('supportedInterfaces') ?? []) {
    add(fields, readBinding(fields, 'protocolBinding'), readVersion(fields) ?? guess(fields, cardVersion ?? '1.0'));
  }

  const listsInterfaces = interfaces.length > 0;
  const isBefore1 = (cardVersion ?? '0.').startsWith('0.');
  const additional = card.children('additionalInterfaces') ?? [];
  const hasUrl = card.json.url != null || (endpoint !== undefined && !listsInterfaces);
  if (!hasUrl && additional.length === 0) {
    card.take('preferredTransport');
  } else if (listsInterfaces && !isBefore1) {
    card.take('preferredTransport');
    if (card.take('url')) card.repair('url', 'is left out, since supportedInterfaces names the endpoints');
  } else {
    if (!cardVersion) card.repair('protocolVersion', 'is missing, and is taken as 0.3');
    if (!isBefore1)
      card.repair('protocolVersion', `says ${cardVersion} on a card laid out as 0.3; only a call can tell`);
    versionInDoubt ||= !isBefore1;
    if (hasUrl) add(card, readBinding(card, 'preferredTransport'), cardVersion ?? '0.3');
    for (const fields of additional) add(fields, readBinding(fields, 'transport'), cardVersion ?? '0.3');
  }

  if (interfaces.length === 0) throw invalidCard(faults[0] ?? whyNoEndpoint(card));
  card.repairs.push(...faults.map((fault) => `${fault}; that interface is left out`));
  return { interfaces, versionInDoubt };
}

export function invalidCard(reason: string): A2aError {
  return new A2aError('INVALID_AGENT_CARD', `The agent card cannot be used: ${reason}`);
}

function whyNoEndpoint({ json }: CardObjectReader): string {
  const isRegistration = typeof json.type === 'string' && /8004/.test(json.type);
  if (isRegistration) return 'it is an ERC-8004 registration file, not an A2A card, and it names no A2A endpoint';
  return 'it names no endpoint, having neither url nor supportedInterfaces';
}

/** 0.2 has the same methods and shapes as 0.3, and stock clients accept it only under that name. */
function readVersion(fields: CardObjectReader): string | undefined {
  const stated = fields.text('protocolVersion');
  if (!stated) return undefined;
  const version = majorMinor(stated);
  if (version === '0.2') return fields.repair('protocolVersion', `${stated} is read as 0.3`) ?? '0.3';
  if (version !== stated && stated !== '0.3.0') fields.repair('protocolVersion', `${stated} is read as ${version}`);
  return version;
}

const BINDING_WORDS: [RegExp, string][] = [
  [/^(https?\W?)?json\W?_?rpc/i, 'JSONRPC'],
  [/^grpc$/i, 'GRPC'],
  [/^(rest|https?(\W?_?(json|rest))?)$/i, 'HTTP+JSON'],
];

function readBinding(fields: CardObjectReader, properKey: string): string {
  const otherKeys =
    properKey === 'preferredTransport' ? [] : ['protocolBinding', 'transport', 'protocol', 'binding', 'type'];
  const given = [properKey, ...otherKeys].flatMap((key) => {
    const name = fields.text(key)?.trim();
    return name ? [{ key, name, known: BINDING_WORDS.find(([words]) => words.test(name))?.[1] }] : [];
  });
  const chosen = given.find(({ key, known }) => known || key === properKey) ?? given[0];
  if (!chosen)
    return (
      (otherKeys.length > 0 ? fields.repair(properKey, 'is missing, and is taken as JSONRPC') : undefined) ?? 'JSONRPC'
    );
  const binding = chosen.known ?? chosen.name;
  if (chosen.key !== properKey || binding !== chosen.name)
    fields.repair(chosen.key, `${JSON.stringify(chosen.name)} is read as ${properKey} ${binding}`);
  return binding;
}

const HOST_AND_PORT = /^([\w.-]+|\[[\da-f:]+\]):\d+$/i;
const TEMPLATE = /[{}<>\s]|^[$%]/;

function readUrl(
  fields: CardObjectReader,
  binding: string,
  baseUrl: string | undefined,
  faults: string[],
): string | undefined {
  const given = fields.text('url');
  const url = given?.trim() ?? '';
  const fault = (what: string) => void faults.push(`${fields.pathOf('url')} ${what}`);
  if (url === '') return fault('is missing or empty, so it names no endpoint');
  if (url !== given) fields.repair('url', 'has white space around it, which is removed');
  if (TEMPLATE.test(url)) return fault(`is not a URL: ${JSON.stringify(url)}`);
  if (/\/\.well-known\/agent(-card)?\.json$/.test(url)) return fault('is the address of a card, not of an endpoint');
  if (binding === 'GRPC' && HOST_AND_PORT.test(url)) return url;
  if (/^\.{0,2}\//.test(url)) {
    if (!baseUrl || !URL.canParse(url, baseUrl))
      return fault(`is relative (${url}), and the card's own URL is not known`);
    const resolved = new URL(url, baseUrl).href;
    return fields.repair('url', `is relative, and is resolved to ${resolved}`) ?? resolved;
  }
  const isHttp = binding === 'JSONRPC' || binding === 'HTTP+JSON';
  if (!URL.canParse(url) || (isHttp && !/^https?:\/\//i.test(url)))
    return fault(`is not a URL${isHttp ? ' that starts with http:// or https://' : ''}: ${JSON.stringify(url)}`);
  return url;
}
