import type { Agent, AgentCardInput } from '../model/agent.js';
import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import type { Logger } from '../model/log.js';
import { type Caller, OPERATIONS, type Operation } from '../model/service.js';
import type { Message, Part } from '../model/task.js';
import type { Authenticate } from '../server/authentication.js';
import { readCard } from '../wire/card/read.js';

const ANY_TYPE = '*/*';

/** A hosted agent's card, and the checks that keep the agent to what it says. */
export class HostedCard {
  readonly card: AgentCard;
  readonly #inputModes: string[];
  #extended: AgentCard | undefined;

  /** It throws if the card promises what nothing would enforce. */
  constructor(
    private readonly agent: Agent,
    private readonly authenticate: Authenticate | undefined,
    log: Logger,
  ) {
    const { card, repairs } = this.#complete({});
    for (const repair of repairs) log.warn({ agent: card.name }, `In the card, ${repair}`);
    const declaresSecurity =
      card.securitySchemes || card.securityRequirements || card.skills.some((skill) => skill.securityRequirements);
    if (!authenticate && (declaresSecurity || agent.extendedCard)) {
      const promise = declaresSecurity
        ? 'declares security'
        : 'has an extended card, which is for authenticated callers';
      throw new TypeError(
        `The agent ${card.name} ${promise}, but nothing authenticates its callers. Give it an authenticate hook, API keys or a JWKS URL`,
      );
    }
    if (authenticate && !card.securitySchemes)
      log.warn({ agent: card.name }, 'The card has no securitySchemes, so callers cannot tell how to authenticate');
    this.card = card;
    this.#inputModes = [...card.defaultInputModes, ...card.skills.flatMap(({ inputModes = [] }) => inputModes)].map(
      essence,
    );
  }

  async current(): Promise<AgentCard> {
    return this.agent.resolveCard ? this.#complete(await this.agent.resolveCard()).card : this.card;
  }

  async extendedFor(caller: Caller | undefined): Promise<AgentCard> {
    const { extendedCard } = this.agent;
    if (!extendedCard || !caller)
      throw new A2aError('EXTENDED_AGENT_CARD_NOT_CONFIGURED', 'The agent has no extended card');
    if (typeof extendedCard === 'function') return this.#complete(await extendedCard(caller)).card;
    this.#extended ??= this.#complete(extendedCard).card;
    return this.#extended;
  }

  /** Throws if the caller's token lacks the scopes that the card requires. Other credentials have no scopes. */
  authorize(caller: Caller): Caller {
    if (!caller.issuer || !caller.claims) return caller;
    const { scope, scp } = caller.claims;
    const held = [scope ?? scp ?? []].flat().flatMap((item) => String(item).split(' '));
    // A requirement with no scopes, such as an API key's, is no way for a token around the others.
    const scoped = (this.card.securityRequirements ?? [])
      .map(({ schemes }) => Object.values(schemes).flatMap(({ list = [] }) => list))
      .filter((scopes) => scopes.length > 0);
    if (scoped.length === 0 || scoped.some((scopes) => scopes.every((name) => held.includes(name)))) return caller;
    throw new A2aError(
      'PERMISSION_DENIED',
      `The token lacks a scope. It needs ${scoped.map((scopes) => scopes.join(' and ')).join(', or ')}`,
    );
  }

  /** Throws if the card does not offer the operation. */
  require(operation: Operation): void {
    const { capability } = OPERATIONS[operation];
    if (!capability || this.card.capabilities[capability]) return;
    const code = capability === 'pushNotifications' ? 'PUSH_NOTIFICATION_NOT_SUPPORTED' : 'UNSUPPORTED_OPERATION';
    throw new A2aError(code, `The agent does not support this: its card has no capabilities.${capability}`);
  }

  /** Throws if the agent cannot take the message. Returns the extensions that it activates. */
  admit({ parts }: Message, requested: readonly string[] = []): readonly string[] {
    if (!this.#inputModes.includes(ANY_TYPE)) {
      const index = parts.findIndex((part) => !this.#accepts(part));
      if (index !== -1)
        throw new A2aError(
          'CONTENT_TYPE_NOT_SUPPORTED',
          `message.parts[${index}] is of a type that the agent does not take. It takes ${[...new Set(this.#inputModes)].join(', ')}`,
        );
    }
    const { extensions } = this.card.capabilities;
    if (!extensions) return [];
    const missing = extensions
      .filter(({ uri, required }) => required && !requested.includes(uri))
      .map(({ uri }) => uri);
    if (missing.length > 0)
      throw new A2aError(
        'EXTENSION_SUPPORT_REQUIRED',
        `The agent requires the extension ${missing.join(', ')}. Ask for it in the A2A-Extensions header`,
      );
    return requested.filter((uri) => extensions.some((extension) => extension.uri === uri));
  }

  #accepts(part: Part): boolean {
    // Text or data with no stated type may be of any type of its kind.
    if (!part.mediaType && part.text !== undefined)
      return this.#inputModes.some((mode) => mode === 'text' || mode.startsWith('text/'));
    if (!part.mediaType && part.data !== undefined)
      return this.#inputModes.some((mode) => /[/+]json$|^(data|application\/\*)$/.test(mode));
    const type = essence(part.mediaType ?? 'application/octet-stream');
    const [family] = type.split('/');
    return this.#inputModes.some((mode) => mode === type || mode === family || mode === `${family}/*`);
  }

  #complete(overlay: Partial<AgentCardInput>) {
    const given = { ...this.agent.card, ...overlay };
    const { securitySchemes: builtIn = {} } = this.authenticate ?? {};
    const securitySchemes = { ...builtIn, ...given.securitySchemes };
    const schemeNames = Object.keys(securitySchemes);
    const { card, repairs, unknownFields } = readCard({
      version: '1.0.0',
      defaultInputModes: given.skills?.some((skill) => skill.inputModes) ? ['text/plain'] : ['text/plain', ANY_TYPE],
      defaultOutputModes: ['text/plain'],
      skills: [{ id: 'default', name: given.name, description: given.description, tags: ['default'] }],
      securityRequirements: schemeNames.map((name) => ({ schemes: { [name]: { list: [] } } })),
      ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
      securitySchemes,
      capabilities: {
        streaming: true,
        pushNotifications: true,
        extendedAgentCard: this.agent.extendedCard && true,
        ...this.agent.card.capabilities,
        ...overlay.capabilities,
      },
      // The server puts its own in place of this one.
      supportedInterfaces: [{ url: 'http://localhost/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    });
    return {
      card,
      repairs: [...repairs, ...Object.keys(unknownFields).map((key) => `${key} is not part of A2A, and is left out`)],
    };
  }
}

function essence(mediaType: string): string {
  return (mediaType.split(';')[0] ?? '').trim().toLowerCase();
}
