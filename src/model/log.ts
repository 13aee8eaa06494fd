export type LogMethod = (fields: object, message: string) => void;

/** The part of a pino logger that this package uses. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

/** For a library with no logger given: problems go to stderr, and the rest nowhere. */
export const consoleLogger: Logger = {
  debug() {},
  info() {},
  warn: (fields, message) => console.error(JSON.stringify({ level: 'warn', ...fields, msg: message })),
  error: (fields, message) => console.error(JSON.stringify({ level: 'error', ...fields, msg: message })),
};

/** Logs where an exception came from. Its text may hold secrets or message content, so that is for debug level. */
export function logException(log: Logger, error: unknown, fields: object, message: string): void {
  const {
    name,
    code,
    stack = '',
    message: text = '',
  } = error instanceof Error ? (error as Error & { code?: unknown }) : ({} as Record<string, undefined>);
  const frames = stack
    .slice(stack.indexOf(text) + text.length)
    .split('\n')
    .filter((line) => /^\s+at /.test(line));
  const exception = {
    name,
    code: typeof code === 'string' ? code : undefined,
    at: frames.slice(0, 6).map((line) => line.trim().slice(3)),
  };
  log.error({ ...fields, exception }, `${message}; the exception's text is logged at debug level`);
  log.debug({ ...fields, err: error }, message);
}

export function withLogFields(log: Logger, tags: object): Logger {
  const at = (level: keyof Logger) => (fields: object, message: string) => log[level]({ ...tags, ...fields }, message);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
