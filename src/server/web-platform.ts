import { toWebBody } from '../bindings/http/web-streams.js';
import { Budget } from '../model/budget.js';
import { sha256 } from '../model/hash.js';
import { toHeaderPairs } from '../model/headers.js';
import { decodeUtf8 } from '../model/json/utf8.js';
import type { ServerPlatform } from './platform.js';

// A runtime that is not known to outlive its requests is taken not to, which is safe on both kinds.
const endsWithRequest = !('Deno' in globalThis || 'Bun' in globalThis);
/** The web's APIs do not tell the heap's limit. A request that the runtime may end unannounced would never give its share back. */
const budget = endsWithRequest ? new Budget(Infinity, Infinity, Infinity) : new Budget(256 * 2 ** 20, 16_384, 32_768);

/** For any runtime that has the web's APIs, and no more. It cannot resolve names, and so cannot check a webhook's. */
export const WEB_SERVER_PLATFORM: ServerPlatform = {
  webhookClient: {
    async post({ url, headers, body, signal, timeoutMs }) {
      const timeout = AbortSignal.timeout(timeoutMs);
      const response = await fetch(url, {
        method: 'POST',
        headers: toHeaderPairs(headers),
        body: toWebBody(body),
        redirect: 'manual',
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      await response.body?.cancel();
      return response.status;
    },
  },
  budget: () => budget,
  hashLongText: sha256,
  // Decoding throws for bytes that are not UTF-8.
  isUtf8: (bytes) => decodeUtf8(bytes) !== undefined,
  setImmediate: (work) => void setTimeout(work),
  endsWithRequest,
};
