import { sha256 as digest } from '@noble/hashes/sha2.js';
import { toBase64Url } from './base64url.js';

const utf8 = new TextEncoder();

/** In base64url. Web Crypto would do, but it cannot be called without waiting. */
export function sha256(text: string): string {
  return toBase64Url(String.fromCharCode(...digest(utf8.encode(text))));
}
