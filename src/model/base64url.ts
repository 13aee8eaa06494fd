// For short values, such as hashes and page tokens.

export function bytesToBase64Url(bytes: Uint8Array): string {
  return toBase64Url(String.fromCharCode(...bytes));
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
