import { createParser } from 'eventsource-parser';
import { A2aError } from '../../model/errors.js';

export interface EventReader {
  write(chunk: Uint8Array): void;
  /** Delivers a last event that lacks its end of line. */
  end(): void;
}

/** Turns UTF-8 into text, in chunks that may end inside a character. */
export interface ChunkDecoder {
  write(chunk: Uint8Array): string;
}

type OnEvent = (data: string, name: string | undefined) => void;
type TextParser = { feed(text: string): void; end(): void };

/** The name of an event that came as bare JSON. An SSE event cannot have it. */
export const BARE_JSON = '\n';

/**
 * Reads a body as events, in chunks cut anywhere. It goes by how the body begins: as SSE in any legal framing, as a
 * JSON value on each line, or as one value. It throws once an event passes `maxBytes`.
 */
export function eventReader(decoder: ChunkDecoder, maxBytes: number, onEvent: OnEvent): EventReader {
  const onChecked: OnEvent = (data, name) => {
    if (data.length * 3 > maxBytes && new TextEncoder().encode(data).length > maxBytes) throw eventTooLarge(maxBytes);
    onEvent(data, name);
  };
  let parser: TextParser | undefined;
  return {
    write(chunk) {
      let text = decoder.write(chunk);
      if (!parser) {
        // This also takes off a byte order mark.
        text = text.trimStart();
        if (text === '') return;
        parser = (/^[{[<"]/.test(text) ? jsonParser : sseParser)(maxBytes, onChecked);
      }
      if (text !== '') parser.feed(text);
    },
    end: () => parser?.end(),
  };
}

export function webDecoder(): ChunkDecoder {
  const decoder = new TextDecoder();
  return { write: (chunk) => decoder.decode(chunk, { stream: true }) };
}

function sseParser(maxBytes: number, onEvent: OnEvent): TextParser {
  let [hasEvents, hasJunk] = [false, false];
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent({ data, event }) {
      hasEvents = true;
      onEvent(data, event);
    },
    onError(error) {
      if (error.type === 'max-buffer-size-exceeded') throw eventTooLarge(maxBytes);
      hasJunk = true;
    },
  });
  let skip = '';
  return {
    feed(given) {
      const text = skip && given.startsWith(skip) ? given.slice(1) : given;
      // The parser would hold a line that ends in CR until the next chunk, to see if LF follows.
      skip = text.endsWith('\r') ? '\n' : '';
      parser.feed(text + skip);
    },
    end() {
      parser.feed('\n\n');
      if (hasJunk && !hasEvents)
        throw new A2aError('INVALID_AGENT_RESPONSE', "The agent's answer is neither JSON nor events");
    },
  };
}

function jsonParser(maxBytes: number, onEvent: OnEvent): TextParser {
  let pending = '';
  /** Unknown until the first line has ended. If that is no whole object, the body is one value over many lines. */
  let isByLine: boolean | undefined;
  const deliver = (text: string) => text.trim() === '' || onEvent(text.trim(), BARE_JSON);
  return {
    feed(text) {
      pending += text;
      if (isByLine !== false && text.includes('\n')) {
        const lines = pending.split('\n');
        isByLine ??= /^\{.*\}\s*$/s.test(lines[0] ?? '');
        if (isByLine) {
          pending = lines.pop() ?? '';
          for (const line of lines) deliver(line);
        }
      }
      if (pending.length > maxBytes) throw eventTooLarge(maxBytes);
    },
    end: () => void deliver(pending),
  };
}

function eventTooLarge(maxBytes: number): A2aError {
  return new A2aError('INVALID_AGENT_RESPONSE', `An event from the agent is past the limit of ${maxBytes} bytes`);
}
