import { stringifyJson } from '../../model/json/stringify.js';

export const EVENT_STREAM = 'text/event-stream';
export const DATA_FIELD = 'data: ';
export const END_OF_EVENT = '\n\n';
export const HEARTBEAT = ': \n\n';

/**
 * One `data:` line to an event, since some clients cannot read more.
 * https://github.com/a2aproject/a2a-go/blob/v2.3.1/internal/sse/sse.go#L98-L110
 */
export function dataFrame(json: string): string {
  return DATA_FIELD + json + END_OF_EVENT;
}

export function errorFrame(json: unknown): string {
  return `event: error\n${dataFrame(stringifyJson(json))}`;
}
