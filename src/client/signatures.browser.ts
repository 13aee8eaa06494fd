export function withVerifier(): never {
  throw new TypeError('In a browser, give trustedKeys as withVerifier(keys), from a2a-interop/signatures');
}
