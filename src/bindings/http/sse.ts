import { createParser } from 'eventsource-parser';
import { A2aError } from '../../model/errors.js';
import { stringifyJson } from '../../wire/json/stringify.js';

export const EVENT_STREAM = 'text/event-stream';
export const HEARTBEAT = ': \n\n';

/**
 * One `data:` line to an event, since some clients cannot read more.
 * https://github.com/a2aproject/a2a-go/blob/v2.3.1/internal/sse/sse.go#L98-L110
 */
export function dataFrame(json: string): string {
  return `data: ${json}\n\n`;
}

export function errorFrame(json: unknown): string {
  return `event: error\n${dataFrame(stringifyJson(json))}`;
}

export interface SseReader {
  write(chunk: Uint8Array): void;
  /** Delivers a last event that lacks its blank line. */
  end(): void;
}

/** Turns UTF-8 into text, in chunks that may end inside a character. */
export interface ChunkDecoder {
  write(chunk: Uint8Array): string;
}

/** Reads any legal framing, in chunks cut anywhere. It throws once an event passes `maxBytes`. */
export function sseReader(
  decoder: ChunkDecoder,
  maxBytes: number,
  onEvent: (data: string, name: string | undefined) => void,
): SseReader {
  const eventTooLarge = () =>
    new A2aError('INVALID_AGENT_RESPONSE', `An event from the agent is past the limit of ${maxBytes} bytes`);
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent({ data, event }) {
      if (data.length * 3 > maxBytes && new TextEncoder().encode(data).length > maxBytes) throw eventTooLarge();
      onEvent(data, event);
    },
    onError(error) {
      if (error.type === 'max-buffer-size-exceeded') throw eventTooLarge();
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
