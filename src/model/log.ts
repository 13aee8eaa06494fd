/** Writes one log line, given its structured fields and its message. */
export type LogMethod = (fields: object, message: string) => void;
/** The severity of a log line. */
export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

/** The part of a pino logger that this package uses. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  /** Spares the work of making a line that would not be written. */
  isLevelEnabled?(level: LogLevel): boolean;
  /** @internal Takes each exception itself, where a developer is watching. */
  showException?(error: unknown): void;
}

/** For a library with no logger given. It prints lines of `lowest` level and above as JSON. */
export function consoleLogger(lowest: 'info' | 'warn', print = (line: string) => console.error(line)): Logger {
  const isLevelEnabled = (level: LogLevel) => level !== 'debug' && (level !== 'info' || lowest === 'info');
  const at = (level: LogLevel): LogMethod =>
    isLevelEnabled(level) ? (fields, msg) => print(JSON.stringify({ level, ...fields, msg })) : () => {};
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error'), isLevelEnabled };
}

/** What an exception is and where it came from, without its text, which may hold secrets or message content. */
export function describeException(error: unknown): { name?: string; code?: string; at: string[] } {
  if (!(error instanceof Error)) return { at: [] };
  const identifier = (value: unknown) => (typeof value === 'string' && /^\w{1,64}$/.test(value) ? value : undefined);
  const [stack, text] = [String(error.stack), String(error.message)];
  // If the message has changed since, nothing tells where the old one ends and the frames begin.
  const frames = stack.includes(text) ? stack.slice(stack.indexOf(text) + text.length).split('\n') : [];
  return {
    name: identifier(error.name),
    code: identifier((error as { code?: unknown }).code),
    at: frames
      .filter((line) => /^\s+at /.test(line))
      .slice(0, 6)
      .map((line) => line.trim().slice(3, 400)),
  };
}

/** For a line about an exception: how to see its text, unless that is being shown already. */
export function exceptionHint(log: Logger): string | undefined {
  if (log.showException || log.isLevelEnabled?.('debug')) return undefined;
  return "The exception's text is logged at debug level. Run with --log-level debug, or in code pass the option log: console";
}

/** Logs where an exception came from. Its text is for debug level. */
export function logException(log: Logger, error: unknown, fields: object, message: string): void {
  const exception = describeException(error);
  log.error({ ...fields, exception, hint: exceptionHint(log) }, message);
  log.showException?.(error);
  log.debug({ ...fields, err: error }, message);
}

export function withLogFields(log: Logger, tags: object): Logger {
  const at = (level: LogLevel) => (fields: object, message: string) => log[level]({ ...tags, ...fields }, message);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
