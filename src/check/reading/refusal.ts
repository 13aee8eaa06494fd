/** What a stock client would throw. Its message says what is wrong with the answer. */
export class Refusal extends Error {}

/** An agent's value, short enough for a message. */
export function quote(value: unknown): string {
  const text = typeof value === 'object' && value !== null ? (Array.isArray(value) ? 'a list' : 'an object') : value;
  if (typeof value !== 'string') return String(text);
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 57)}...` : value);
}
