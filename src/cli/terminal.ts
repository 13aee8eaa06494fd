import { isatty } from 'node:tty';
import { inspect, styleText } from 'node:util';
import { indentJson } from '../model/json/stringify.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it is there to find
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text from a card or an agent, with anything that could steer a terminal spelled out. It stays valid inside JSON. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Printable, and unable to pass for a line of our own. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n');
}

export function printJson(json: unknown): void {
  process.stdout.write(`${printable(indentJson(json))}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${paint(process.stderr, 'yellow', 'warning:')} ${oneLine(text)}\n`);
}

/** An exception with its text, stack and causes. It is indented, so that none of it can pass for a line of the log. */
export function printException(error: unknown): void {
  process.stderr.write(`${printable(inspect(error, { depth: 4 })).replace(/^/gm, '  ')}\n`);
}

/** A line of progress, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${paint(process.stderr, 'dim', oneLine(text))}\n`);
}

/** Calls `reload` at each SIGHUP. The signal also comes when the terminal closes, and then `stop` is called instead. */
export function onHangUp({ reload, stop }: Record<'reload' | 'stop', () => void>): void {
  const hadTerminal = isatty(process.stderr.fd);
  process.on('SIGHUP', () => (hadTerminal && !isatty(process.stderr.fd) ? stop() : reload()));
}

export type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'dim';

/** Colour is for a terminal alone. */
export function paint(stream: NodeJS.WriteStream, colour: Colour, text: string): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text, { validateStream: false }) : text;
}
