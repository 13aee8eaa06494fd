/** The text as one word of a POSIX shell, for a command that is there to be pasted. */
export function shellWord(text: string): string {
  return /^[\w:/.@%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
