import { type A2aError, ownError } from './errors.js';

/** Limits on the size of requests and responses. Clients and servers take each as an option. */
export interface Limits {
  /** The most bytes in one request. Default 32 MiB. */
  maxBodyBytes: number;
  /**
   * The most bytes in a remote agent's response or event, not counting what repeats the request. Default:
   * `maxBodyBytes` if that is set, and otherwise 128 MiB.
   */
  maxAnswerBytes: number;
  /** How deep JSON arrays and objects may nest. Default 128. */
  maxDepth: number;
  /** The most JSON values to parse from one request. A response may have four times as many. Default 2,000,000. */
  maxValues: number;
}

/** An answer is a whole task: the messages of every turn, and all that the agent made of them. */
export const ANSWER_FACTOR = 4;
const MAX_BODY_BYTES = 32 * 2 ** 20;

export function limitsFrom(given: Partial<Limits> = {}): Limits {
  return {
    maxBodyBytes: given.maxBodyBytes ?? MAX_BODY_BYTES,
    maxAnswerBytes: given.maxAnswerBytes ?? given.maxBodyBytes ?? MAX_BODY_BYTES * ANSWER_FACTOR,
    maxDepth: given.maxDepth ?? 128,
    maxValues: given.maxValues ?? 2_000_000,
  };
}

export function tooLarge(maxBytes: number): A2aError {
  return ownError('TOO_LARGE', `The request is past the limit of ${maxBytes} bytes`);
}

export function tooManyValues(maxValues: number): A2aError {
  return ownError('TOO_LARGE', `The JSON is past the limit of ${maxValues} values`);
}
