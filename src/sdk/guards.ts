import { A2aError } from '../model/errors.js';
import type { A2aService, Caller } from '../model/service.js';
import { confinedToContext } from '../runtime/listing.js';
import { withWebhookFilter } from '../server/webhooks/filter.js';
import type { WebhookSender } from '../server/webhooks/sender.js';
import { tagged, untagged } from './webhooks.js';

export interface User {
  readonly isAuthenticated: boolean;
  readonly userName: string;
}

export type SdkCaller = Caller & { user: User };

/**
 * The safe defaults that the SDK's handler lacks: webhooks are checked, and strangers do not list each other's tasks.
 * `onlyVersion` is set when the handler has a push sender of its own, which knows one dialect.
 */
export function guarded(service: A2aService, sender: WebhookSender, onlyVersion: string | undefined): A2aService {
  const filtered = withWebhookFilter(service, {
    async admit(config, { incoming }, path) {
      const version = incoming?.version ?? '';
      if ((onlyVersion ?? version) !== version)
        throw new A2aError(
          'PUSH_NOTIFICATION_NOT_SUPPORTED',
          `This agent posts to webhooks only in A2A ${onlyVersion}`,
        );
      await sender.check(config, path);
      return onlyVersion ? config : tagged(config, version);
    },
    show: (config) => (onlyVersion ? config : untagged(config).config),
  });
  return {
    ...filtered,
    async listTasks(request, context) {
      const isKnown = (context.caller as SdkCaller | undefined)?.user.isAuthenticated;
      return service.listTasks(isKnown ? request : confinedToContext(request), context);
    },
  };
}
