import type { JWK } from 'jose';
import type { Budget } from '../model/budget.js';
import type { TracerSource } from '../pipeline/observers.js';
import type { WebhookClient } from '../pipeline/webhooks/sender.js';

/** What a server needs of the runtime that it is on. */
export interface ServerPlatform {
  webhookClient: WebhookClient;
  /** What all the servers of this process share. */
  budget(): Budget;
  /** Checks a private key, as PEM or a JWK, and gives its JWK. Where it is absent, PEM cannot be read. */
  toPrivateJwk?(key: string | object): JWK;
  /** Gives what `sha256` gives, as fast as the platform can, for text that may be long. */
  hashLongText(text: string): string;
  isUtf8(bytes: Uint8Array): boolean;
  /** Runs `work` in a later turn of the event loop. */
  setImmediate(work: () => void): void;
  /**
   * Runs an agent's code so that an exception which nothing catches can be traced to its task, and given to `onCrash`.
   * With no `onCrash`, the work is no task's, whoever sets it off.
   */
  contain?<Result>(work: () => Result, onCrash?: (error: unknown) => void): Result;
  /** Cancels a task of an agent that takes no options to call. Without it, that needs a `RemoteA2aAgent`. */
  cancelRemoteTask?(url: string, taskId: string): Promise<unknown>;
  /** Absent where there is no OpenTelemetry. */
  tracer?: TracerSource;
  /** Prints a line of the default log. Default: `console.error`. */
  printLog?(line: string): void;
  /** As on Workers: timers and signals belong to the request that made them, and nothing runs between requests. */
  endsWithRequest: boolean;
}
