import { BlockList, isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { ownError } from '../../model/errors.js';
import { isLoopback, isUnspecified } from '../../model/hosts.js';
import { BoundedCache } from '../bounded-cache.js';
import { addressOf, ipFamilyOf } from '../sockets.js';

export interface ProxyServer {
  url: URL;
  /** The value of `Proxy-Authorization`, if the URL has credentials. */
  authorization: string | undefined;
}

type Environment = Record<string, string | undefined>;

const choices = new BoundedCache<ProxyServer | undefined>();
const chooseFromEnvironment = (origin: string) => chooseProxy(new URL(origin), process.env);

/** The proxy through which to reach `origin`, if any. The variables are read once for each origin. */
export function proxyFor(origin: string): ProxyServer | undefined {
  return choices.get(origin, chooseFromEnvironment);
}

/** As in curl, each scheme has its own variable, and lower case wins. https://curl.se/docs/manpage.html#ENVIRONMENT */
export function chooseProxy(target: URL, env: Environment): ProxyServer | undefined {
  const read = (name: string) => env[name.toLowerCase()]?.trim() || env[name]?.trim();
  const name = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = read(name);
  if (!value) return undefined;
  const { host, port } = addressOf(target);
  const bare = host.replace(/\.$/, '');
  const exceptions = ['::ffff:127.0.0.0/104', ...(read('NO_PROXY') ?? '').toLowerCase().split(/[\s,]+/)];
  const isDirect = isLoopback(bare) || isUnspecified(bare) || exceptions.some((entry) => matches(entry, bare, port));
  return isDirect ? undefined : parseProxy(name, value);
}

/** The message leaves the value out, since that may hold a password. */
function parseProxy(name: string, value: string): ProxyServer {
  const text = value.includes('://') ? value : `http://${value}`;
  if (!/^https?:/i.test(text) || !URL.canParse(text))
    throw ownError('UNAVAILABLE', `${name} must be a URL like http://proxy:3128. SOCKS is not supported`, {
      httpStatus: 502,
    });
  const { origin, username, password } = new URL(text);
  const credentials = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  return { url: new URL(origin), authorization: username || password ? `Basic ${credentials}` : undefined };
}

/** Whether an entry of NO_PROXY covers a host and port. */
function matches(entry: string, host: string, port: number): boolean {
  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  const pattern = bracketed ?? plain ?? entry;
  if (onlyPort && Number(onlyPort) !== port) return false;
  if (pattern === '*') return true;
  if (isIP(host)) return isInRange(host, pattern);
  const domain = pattern.replace(/^\*?\.|\.$/g, '');
  return domain !== '' && (host === domain || host.endsWith(`.${domain}`));
}

/** `range` is one address, or CIDR. */
function isInRange(address: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const maxBits = isIP(network) === 6 ? 128 : 32;
  if (!isIP(network) || Number(bits) > maxBits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? maxBits), ipFamilyOf(network));
  return list.check(address, ipFamilyOf(address));
}
