import { A2aError } from './errors.js';

export interface Limits {
  /** The most bytes in one request, answer or stream event. Default 32 MiB. */
  maxBodyBytes: number;
  /** How deep JSON arrays and objects may nest. Default 128. */
  maxDepth: number;
}

export function limitsFrom({ maxBodyBytes = 32 * 1024 * 1024, maxDepth = 128 }: Partial<Limits> = {}): Limits {
  return { maxBodyBytes, maxDepth };
}

export function tooLarge(maxBytes: number): A2aError {
  return new A2aError('TOO_LARGE', `The request is past the limit of ${maxBytes} bytes`);
}
