import { lookup } from 'node:dns';
import { lookup as resolve } from 'node:dns/promises';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { USER_AGENT } from '../../bindings/headers.js';
import { invalidField } from '../../model/errors.js';
import { isLoopback } from '../../model/hosts.js';
import type { TaskPushNotificationConfig } from '../../model/requests.js';
import { stringifyJson } from '../../wire/json.js';

const INTERNAL = new BlockList();
for (const range of [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3',
  '::/96',
  '64:ff9b::/32',
  '2001::/32',
  '2002::/16',
  'fc00::/7',
  'fe80::/9',
  'ff00::/8',
]) {
  const [address = '', bits] = range.split('/');
  INTERNAL.addSubnet(address, Number(bits), familyOf(address));
}

const TIMEOUT_MS = 10_000;
const MAX_FIELD_CHARS = 8192;

/** How a delivery went. With no status, the webhook was not reached. */
export interface Delivery {
  ok: boolean;
  status?: number;
}

/** Posts to addresses that callers name, and so never to this network's own unless its operator allows them. */
export class WebhookSender {
  readonly #allowed: Set<string>;
  #dispatcher: Dispatcher | undefined;

  /** Each of `allowHosts` is a host name or an address, with a port or for any. */
  constructor(allowHosts: readonly string[] = []) {
    this.#allowed = new Set(allowHosts.map((host) => (isIP(host) === 6 ? `[${host}]` : host).toLowerCase()));
  }

  /** Throws invalid params for a config that could not, or may not, be delivered to. `path` leads its field names. */
  async check({ url, token, authentication }: TaskPushNotificationConfig, path = ''): Promise<void> {
    const headerValues = {
      token,
      'authentication.scheme': authentication?.scheme,
      'authentication.credentials': authentication?.credentials,
    };
    for (const [name, value = ''] of Object.entries(headerValues)) {
      if (!/^[ -~]*$/.test(value) || value.length > MAX_FIELD_CHARS)
        throw invalidField(path + name, `must be printable ASCII, at most ${MAX_FIELD_CHARS} characters`);
    }
    const target = url.length <= MAX_FIELD_CHARS && URL.canParse(url) ? new URL(url) : undefined;
    if (!target || !/^https?:$/.test(target.protocol)) throw invalidField(`${path}url`, 'must be an http or https URL');
    if (target.username || target.password)
      throw invalidField(`${path}url`, 'must not hold credentials: put them in authentication');
    if (this.#isAllowed(target)) return;

    const host = bareHost(target);
    // A name that does not resolve now may later, and is checked again then.
    const addresses =
      isIP(host) || isLoopback(host) ? [{ address: host }] : await resolve(host, { all: true }).catch(() => []);
    if (addresses.some(({ address }) => isInternal(address))) {
      throw invalidField(
        `${path}url`,
        'is a loopback, private or link-local address. The operator can allow it with --allow-webhook-host',
      );
    }
  }

  /** It does not follow redirects, and never rejects. */
  async post(
    { url, token, authentication }: TaskPushNotificationConfig,
    payload: unknown,
    signal?: AbortSignal,
  ): Promise<Delivery> {
    const target = new URL(url);
    const isAllowed = this.#isAllowed(target);
    if (!isAllowed && isInternal(bareHost(target))) return { ok: false };
    const headers = {
      'content-type': 'application/json',
      'user-agent': USER_AGENT,
      // The SDKs do not agree on this header's name.
      'x-a2a-notification-token': token,
      'a2a-notification-token': token,
      authorization:
        authentication?.credentials && `${authentication.scheme || 'Bearer'} ${authentication.credentials}`,
    };
    const { request, Agent } = await import('undici');
    this.#dispatcher ??= new Agent({ connect: { lookup: externalOnly } });
    try {
      const options = {
        method: 'POST',
        headers,
        body: stringifyJson(payload),
        signal,
        headersTimeout: TIMEOUT_MS,
        bodyTimeout: TIMEOUT_MS,
      } as const;
      const { statusCode: status, body } = await request(
        target,
        isAllowed ? options : { ...options, dispatcher: this.#dispatcher },
      );
      body.dump({ limit: 4096, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {});
      return { ok: status >= 200 && status <= 299, status };
    } catch {
      return { ok: false };
    }
  }

  #isAllowed({ protocol, hostname, port }: URL): boolean {
    return (
      this.#allowed.has(hostname) || this.#allowed.has(`${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`)
    );
  }
}

/** A name can resolve to something else than it did when it was checked. */
const externalOnly: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, options, (error, found, family) => {
    const addresses = typeof found === 'string' ? [found] : (found ?? []).map(({ address }) => address);
    callback(
      error ?? (addresses.some(isInternal) ? new Error('The name resolves to an internal address') : null),
      found,
      family,
    );
  });
};

export function isInternal(host: string): boolean {
  return isIP(host) ? INTERNAL.check(host, familyOf(host)) : isLoopback(host);
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$|\.$/g, '');
}

export function isWorthRetrying({ ok, status }: Delivery): boolean {
  return !ok && (status === undefined || status >= 500 || status === 408 || status === 429);
}
