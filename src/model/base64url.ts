// For short values, such as hashes, page tokens and cards.

export function bytesToBase64Url(bytes: Uint8Array): string {
  return toBase64Url(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
}

export function toBase64Url(ascii: string): string {
  return btoa(ascii).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

export function fromBase64Url(text: string): string | undefined {
  try {
    return atob(text.replaceAll('-', '+').replaceAll('_', '/'));
  } catch {
    return undefined;
  }
}
