import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { A2aError } from '../../model/errors.js';
import { stringifyJson } from '../../wire/json.js';

export const EVENT_STREAM = 'text/event-stream';
export const HEARTBEAT = ': \n\n';

/** One `data:` line to an event, since the JavaScript and Go clients cannot read more. */
export function dataFrame(json: string): string {
  return `data: ${json}\n\n`;
}

export function errorFrame(json: unknown): string {
  return `event: error\n${dataFrame(stringifyJson(json))}`;
}

export interface SseReader {
  write(chunk: Buffer): void;
  /** Delivers a last event that lacks its blank line. */
  end(): void;
}

/** Reads any legal framing, in chunks cut anywhere. It throws once an event passes `maxBytes`. */
export function sseReader(maxBytes: number, onEvent: (data: string, name: string | undefined) => void): SseReader {
  const tooLarge = () =>
    new A2aError('INVALID_AGENT_RESPONSE', `An event from the agent is past the limit of ${maxBytes} bytes`);
  const decoder = new StringDecoder('utf8');
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent({ data, event }) {
      if (data.length * 3 > maxBytes && Buffer.byteLength(data) > maxBytes) throw tooLarge();
      onEvent(data, event);
    },
    onError(error) {
      if (error.type === 'max-buffer-size-exceeded') throw tooLarge();
    },
  });
  let skip = '\uFEFF';

  return {
    write(chunk) {
      let text = decoder.write(chunk);
      if (text === '') return;
      if (skip && text.startsWith(skip)) text = text.slice(1);
      // The parser would hold a line that ends in CR until the next chunk, to see if LF follows.
      skip = text.endsWith('\r') ? '\n' : '';
      parser.feed(text + skip);
    },
    end: () => parser.feed('\n\n'),
  };
}
