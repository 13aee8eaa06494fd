/** `1.0.3` and `1` give `1.0`. What is not a version number comes back as it is. */
export function majorMinor(stated: string): string {
  const [, major, minor = '0'] = /^v?(\d+)(?:\.(\d+)(?:\.\d+)?)?(?:-[\w.]+)?$/i.exec(stated.trim()) ?? [];
  return major === undefined ? stated : `${major}.${minor}`;
}
