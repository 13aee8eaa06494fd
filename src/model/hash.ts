import { sha256 as digest } from '@noble/hashes/sha2.js';
import { bytesToBase64Url } from './base64url.js';

const utf8 = new TextEncoder();

/** In base64url. Web Crypto would do, but it cannot be called without waiting. */
export function sha256(text: string): string {
  return bytesToBase64Url(digest(utf8.encode(text)));
}
