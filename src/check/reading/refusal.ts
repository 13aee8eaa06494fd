/** What a stock client would throw. Its message says what is wrong with the answer. */
export class Refusal extends Error {
  /** `workaround` is given where the agent keeps to the specs, and the SDK does not. */
  constructor(
    reason: string,
    readonly workaround?: string,
  ) {
    super(reason);
  }
}

/** An agent's value, short enough for a message. */
export function quote(value: unknown): string {
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 57)}...` : value);
}
