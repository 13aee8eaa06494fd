import { isIP } from 'node:net';
import { hasOwnPort } from '../bindings/index.js';
import type { OriginPolicy } from '../client/origins.js';
import { isLoopback, isUnspecified } from '../model/hosts.js';
import type { Binding } from '../model/operations.js';
import { isInternalHost } from '../node/internal-hosts.js';
import type { Findings } from './findings.js';

/** The address to probe, or why a client that fetched the card from `cardUrl` would not get through to it. */
export function judgeAddress(
  named: unknown,
  binding: Binding,
  cardUrl: URL,
  origins: OriginPolicy,
  findings: Findings,
): { url: string } | { problem: string } {
  const advice = 'Put the public address in the card (--public-url, if a2a-interop serves it).';
  const error = (code: string, message: string) => ({ problem: findings.add('error', code, message, advice, {}) });
  const given = String(named);
  const absolute = hasOwnPort(binding) && !given.includes('://') ? `${cardUrl.protocol}//${given}` : given;
  if (!/^\w+:\/\//.test(absolute) || !URL.canParse(absolute))
    return error('wrong-address', `the card's address ${given} is not an absolute URL`);

  const { protocol, hostname, port, origin } = new URL(absolute);
  if (cardUrl.protocol === 'https:' && protocol === 'http:' && hostname === cardUrl.hostname) {
    return error(
      'http-behind-tls',
      `the card came over https but names ${origin}, so calls would be plain http or fail`,
    );
  }
  const isSameMachine =
    isLoopback(hostname) && isLoopback(cardUrl.hostname) && (port === cardUrl.port || hasOwnPort(binding));
  let wasRebased = false;
  let url: string | undefined;
  try {
    url = origins.admit({ url: given, protocolBinding: binding, protocolVersion: '' }, cardUrl, () => {
      wasRebased = true;
    });
  } catch {
    // It is another origin, which is judged below.
  }
  if (url && (!wasRebased || isSameMachine)) return { url };

  const bare = hostname.replace(/^\[|\]$/g, '');
  const isInner =
    isUnspecified(hostname) ||
    isInternalHost(bare) ||
    (!isIP(bare) && /^[^.]+$|\.(internal|local|svc|lan)$/.test(hostname));
  if (isInner)
    return error(
      'inner-address',
      `the card names ${origin}, an inner address and not the ${cardUrl.origin} that it was fetched from`,
    );
  const problem = `the card names another address, ${origin}, which was not probed`;
  return {
    problem: findings.add(
      'warning',
      'other-address',
      problem,
      `If that address is right, pass --allow-origin ${origin}. If it is wrong, correct the card.`,
    ),
  };
}
