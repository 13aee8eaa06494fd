import { A2aError } from '../../model/errors.js';
import type { TaskPushNotificationConfig } from '../../model/requests.js';
import type { WebhookPolicy } from '../../pipeline/webhooks/interceptor.js';
import type { WebhookRegistration } from '../../pipeline/webhooks/sender.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { VERSIONS } from '../../wire/versions.js';

// How the shim remembers which protocol version each webhook was registered in.

/**
 * The SDK's store has no field for a webhook's protocol version, so that is prefixed to its token. A webhook of the
 * SDK's `own` version is saved as it is, and so works without the shim too.
 */
export function versionInToken(own: ProtocolVersion): Pick<WebhookPolicy, 'wrap' | 'unwrap'> {
  return {
    wrap: ({ config, version }) =>
      version === own && !versionIn(config.token)
        ? config
        : { ...config, token: `${version.id} ${config.token ?? ''}` },
    unwrap: (held) => readRegistration(held, own).config,
  };
}

function versionIn(token = ''): ProtocolVersion | undefined {
  return VERSIONS.find(({ id }) => token.startsWith(`${id} `));
}

export function readRegistration(held: TaskPushNotificationConfig, own: ProtocolVersion): WebhookRegistration {
  const { token: tagged = '', ...config } = held;
  const version = versionIn(tagged);
  const token = version ? tagged.slice(version.id.length + 1) : tagged;
  return { config: token ? { ...config, token } : config, version: version ?? own };
}

/** For a request handler with a push sender of its own, which speaks only one protocol version. */
export function ownVersionOnly({ id }: ProtocolVersion): WebhookPolicy {
  return {
    requireSupport({ version }) {
      if (version !== id)
        throw new A2aError('PUSH_NOTIFICATION_NOT_SUPPORTED', `This agent posts to webhooks only in A2A ${id}`);
    },
  };
}
