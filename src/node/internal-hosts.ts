import { BlockList, isIP } from 'node:net';
import { isLoopback } from '../model/hosts.js';
import { ipFamilyOf } from './sockets.js';

/** Loopback, private, link-local and multicast ranges, and the IPv6 ranges that embed an IPv4 address. */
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
  INTERNAL.addSubnet(address, Number(bits), ipFamilyOf(address));
}

/** Takes an IP address with no brackets, or a host name. It does not resolve names. */
export function isInternalHost(host: string): boolean {
  return isIP(host) ? INTERNAL.check(host, ipFamilyOf(host)) : isLoopback(host);
}
