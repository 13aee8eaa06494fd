/** Small enough that what `atob` makes of it is cheap to throw away. */
const SLICE = 32_768;

/** True for standard, padded base64 alone. `atob` is several times faster than a regular expression. */
export function isBase64(text: string): boolean {
  if (text.length % 4 !== 0) return false;
  const padding = text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0;
  let bytes = 0;
  try {
    for (let at = 0; at < text.length; at += SLICE) bytes += atob(text.slice(at, at + SLICE)).length;
  } catch {
    return false;
  }
  // `atob` skips white space, which shows as missing bytes.
  return bytes === (text.length / 4) * 3 - padding && (padding === 0 || text.indexOf('=') === text.length - padding);
}
