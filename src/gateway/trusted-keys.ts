import type { ClientPlatform } from '../bindings/transport.js';
import type { Fields } from '../model/json.js';
import { KeyCache } from '../model/key-cache.js';

/** A platform for one agent. Its trusted keys are fetched with each card, and the last ones serve while that fails. */
export function withKeyCache(platform: ClientPlatform): ClientPlatform {
  let cache: KeyCache<Fields[]> | undefined;
  return {
    ...platform,
    cacheKeys(download) {
      cache ??= new KeyCache(download, 0);
      return cache.get();
    },
  };
}
