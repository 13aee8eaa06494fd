import { sha256 as digest } from '@noble/hashes/sha2.js';
import { bytesToBase64Url } from './base64url.js';
import { encodeUtf8 } from './json/utf8.js';

/** In base64url. Web Crypto's digest is asynchronous, and the callers are not. */
export function sha256(text: string): string {
  return bytesToBase64Url(digest(encodeUtf8(text)));
}
