/** Takes a host name as `URL` gives it, or a bare address. */
export function isLoopback(hostname: string): boolean {
  return /^(127(\.\d{1,3}){3}|([\w.-]+\.)?localhost|\[?::1\]?)$/i.test(hostname);
}

/** An address to listen on, which says nothing of where to connect. */
export function isUnspecified(hostname: string): boolean {
  return hostname === '0.0.0.0' || hostname === '[::]' || hostname === '::';
}
