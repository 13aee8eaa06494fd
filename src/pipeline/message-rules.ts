import type { AgentCard } from '../model/card.js';
import { A2aError, invalidField } from '../model/errors.js';
import type { Message } from '../model/task.js';

// What A2A asks of a message, whether its agent is hosted here or behind a gateway.

/** Throws if the card requires an extension that is not among those `requested`. */
export function requireExtensions({ capabilities }: AgentCard, requested: readonly string[]): void {
  const missing = capabilities.extensions?.filter(({ uri, required }) => required && !requested.includes(uri));
  if (missing?.length)
    throw new A2aError(
      'EXTENSION_SUPPORT_REQUIRED',
      `The agent requires the extension ${missing.map(({ uri }) => uri).join(', ')}. Ask for it in the A2A-Extensions header`,
    );
}

/** The error for a message that names another context than that of its task. `remark` ends its text. */
export function contextMismatch(
  message: Message,
  taskContextId: string | undefined,
  remark = '',
): A2aError | undefined {
  const isMismatch = message.contextId !== undefined && message.contextId !== taskContextId;
  return isMismatch ? invalidField('message.contextId', `is not the task's${remark}`) : undefined;
}
