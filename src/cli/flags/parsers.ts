import { type Command, InvalidArgumentError, Option } from 'commander';
import { requireVersion, VERSION_IDS } from '../../wire/versions.js';

/** A flag that can also be set as `A2A_INTEROP_<NAME>`. */
export function flag(syntax: string, description: string): Option {
  const option = new Option(syntax, description);
  return option.env(`A2A_INTEROP_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

/** Commander would take any value of a switch's variable as true, even `false`. */
export function readSwitchesFromEnvironment(command: Command): void {
  for (const option of command.options) {
    const name = option.attributeName();
    if (!option.isBoolean() || !option.envVar || command.getOptionValueSource(name) !== 'env') continue;
    const value = process.env[option.envVar]?.trim().toLowerCase() ?? '';
    if (!/^(|0|1|true|false|yes|no|on|off)$/.test(value))
      command.error(`error: ${option.envVar} must be true or false`);
    // With its source, so that a configuration file does not take it for unset.
    command.setOptionValueWithSource(name, /^(1|true|yes|on)$/.test(value), 'env');
  }
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER) {
  return (text: string): number => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(
      `It must be a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${max}`}.`,
    );
  };
}

/** Gives milliseconds. */
export function seconds(text: string): number {
  const value = /^\d+(\.\d+)?$/.test(text.trim()) ? Math.round(Number(text) * 1000) : Number.NaN;
  if (value < 2 ** 31) return value;
  throw new InvalidArgumentError('It must be a number of seconds.');
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Gives milliseconds. A bare number is refused, since a guess at its unit could delete data. */
export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d{1,9}(?:\.\d+)?) ?([smhd])$/.exec(text.trim()) ?? [];
  const value = Math.round(Number(amount) * Number(UNIT_MS[unit]));
  if (value >= 1000) return value;
  throw new InvalidArgumentError('It must be at least 1s, with a unit of s, m, h or d, such as 30d or 12h.');
}

export function parseBoolean(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InvalidArgumentError('It must be true or false.');
  return text === 'true';
}

/** Makes a usage error of what `check` throws. */
export function validatedBy(check: (text: string) => unknown) {
  return (text: string): string => {
    try {
      check(text);
      return text;
    } catch (error) {
      throw new InvalidArgumentError(`${(error as Error).message}.`);
    }
  };
}

/** For a flag that may be repeated, or given a comma-separated list. */
export function repeatable(parse: (text: string) => string = (text) => text) {
  return (text: string, earlier: string[] = []): string[] => [
    ...earlier,
    ...text
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean)
      .map(parse),
  ];
}

export function versionsFlag(description: string): Option {
  return flag('--versions <list>', `${description} (default: ${VERSION_IDS.join(',')})`).argParser(
    repeatable((stated) => requireVersion(validatedBy(requireVersion)(stated)).id),
  );
}
