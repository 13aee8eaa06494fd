export const EXIT_USAGE = 2;

/** A mistake in the command line or the configuration. It ends the command with `EXIT_USAGE`. */
export class UsageError extends Error {}

/** Runs `work`, and rethrows any failure as a `UsageError`. */
export function withUsageErrors<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}
