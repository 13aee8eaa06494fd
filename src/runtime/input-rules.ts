import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import type { Operation } from '../model/operations.js';
import { OPERATIONS } from '../model/operations.js';
import type { Message, Part } from '../model/task.js';
import { requireExtensions } from '../pipeline/message-rules.js';
import { ANY_TYPE } from './card.js';

/** Keeps callers to what a hosted agent's card says that it takes. */
export class InputRules {
  readonly #inputModes: string[];

  constructor(private readonly card: AgentCard) {
    const modes = [...card.defaultInputModes, ...card.skills.flatMap(({ inputModes = [] }) => inputModes)];
    this.#inputModes = modes.map(baseMediaType);
  }

  /** Throws if the card does not offer the operation. */
  requireCapability(operation: Operation): void {
    const { capability } = OPERATIONS[operation];
    if (!capability || this.card.capabilities[capability]) return;
    const code = capability === 'pushNotifications' ? 'PUSH_NOTIFICATION_NOT_SUPPORTED' : 'UNSUPPORTED_OPERATION';
    throw new A2aError(code, `The agent does not support this: its card has no capabilities.${capability}`);
  }

  /** Throws if the agent cannot take the message. Returns the extensions that it activates. */
  admitMessage({ parts }: Message, requested: readonly string[] = []): readonly string[] {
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
    requireExtensions(this.card, requested);
    return requested.filter((uri) => extensions.some((extension) => extension.uri === uri));
  }

  #accepts(part: Part): boolean {
    // Text or data with no stated type may be of any type of its kind.
    if (!part.mediaType && part.text !== undefined)
      return this.#inputModes.some((mode) => mode === 'text' || mode.startsWith('text/'));
    if (!part.mediaType && part.data !== undefined)
      return this.#inputModes.some((mode) => /[/+]json$|^(data|application\/\*)$/.test(mode));
    const type = baseMediaType(part.mediaType ?? 'application/octet-stream');
    const [family] = type.split('/');
    return this.#inputModes.some((mode) => mode === type || mode === family || mode === `${family}/*`);
  }
}

function baseMediaType(mediaType: string): string {
  return (mediaType.split(';')[0] ?? '').trim().toLowerCase();
}
