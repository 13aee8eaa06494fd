/**
 * What counts as one anonymous caller: an IPv4 address, or an IPv6 /64, since a host may take any address in that.
 * https://www.rfc-editor.org/rfc/rfc8981
 */
export function networkOf(address: string): string {
  const url = address.includes(':') && `http://[${address.replace(/%.*/, '')}]`;
  if (!url || !URL.canParse(url)) return address;
  // A URL gives each address one spelling, with a dotted ending in hex.
  const [head = [], tail = []] = new URL(url).hostname
    .slice(1, -1)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill('0'), ...tail];
  // Each of these stands for one IPv4 address. https://www.rfc-editor.org/rfc/rfc6052#section-2.1
  if (/^(0:0:0:0:0:ffff|64:ff9b:0:0:0:0):/.test(groups.join(':')))
    return groups
      .slice(6)
      .map((group) => Number.parseInt(group, 16))
      .flatMap((bits) => [bits >> 8, bits & 255])
      .join('.');
  return `${groups.slice(0, 4).join(':')}::/64`;
}
