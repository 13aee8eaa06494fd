/** Whether the environment variable picks `name`: it is unset, or `name` holds one of its phrases, which `|` divides. */
export function picks(variable, name) {
  const phrases = (process.env[variable] ?? '').toLowerCase().split('|');
  return phrases.some((phrase) => name.toLowerCase().includes(phrase));
}

/** The entries of `named` that the environment variable picks. */
export const picked = (variable, named) => Object.entries(named).filter(([name]) => picks(variable, name));
