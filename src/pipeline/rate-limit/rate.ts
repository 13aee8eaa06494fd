/** So many calls in each window of time. */
export interface Rate {
  calls: number;
  windowMs: number;
  /** Such as `100 calls a minute`. */
  text: string;
}

const UNITS: Record<string, [ms: number, name: string]> = {
  s: [1000, 'a second'],
  m: [60_000, 'a minute'],
  h: [3_600_000, 'an hour'],
};

export function parseRate(given: string): Rate {
  const [, amount, unit = ''] = /^(\d{1,9}) ?\/ ?([smh])$/.exec(String(given).trim().toLowerCase()) ?? [];
  const calls = Number(amount);
  const [windowMs, name] = UNITS[unit] ?? [];
  if (!calls || !windowMs)
    throw new TypeError('The rate limit must be a number of calls from 1 up, then /s, /m or /h, such as 100/m');
  return { calls, windowMs, text: `${calls} ${calls === 1 ? 'call' : 'calls'} ${name}` };
}
