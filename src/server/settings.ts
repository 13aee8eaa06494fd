import { limitsFrom } from '../model/limits.js';
import { consoleLogger } from '../model/log.js';
import type { Loss } from '../model/loss.js';
import { requireVersion, VERSIONS } from '../wire/versions.js';
import type { ServerOptions, ServerSettings } from './served-agent.js';
import { CardSigner } from './signing.js';

export function settingsFrom(options: ServerOptions): ServerSettings {
  const { log = consoleLogger, heartbeatMs = 4000, publicUrl } = options;
  if (publicUrl !== undefined) checkPublicUrl(publicUrl);
  const losses = new Map<Loss, number>();
  const onLoss = (loss: Loss) => {
    const count = (losses.get(loss) ?? 0) + 1;
    losses.set(loss, count);
    settings.metrics?.recordLoss(loss);
    // At 1, 10, 100 and so on, so that a busy server does not flood its log.
    if (Number.isInteger(Math.log10(count))) log.warn({ loss, count }, 'translation left something out');
  };
  const wanted = options.versions?.map((id) => requireVersion(id)) ?? VERSIONS;
  if (wanted.length === 0) throw new TypeError('At least one version must be served');
  const settings: ServerSettings = {
    ...options,
    limits: limitsFrom(options),
    heartbeatMs,
    log,
    versions: VERSIONS.filter((version) => wanted.includes(version)),
    isLoopback: false,
    onLoss,
    signer: options.signingKey ? new CardSigner(options.signingKey) : undefined,
  };
  return settings;
}

export function checkPublicUrl(publicUrl: string): string {
  const url = URL.canParse(publicUrl) ? new URL(publicUrl) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username) {
    throw new TypeError('The public URL must start with http:// or https://, and have no query or credentials');
  }
  return publicUrl;
}
