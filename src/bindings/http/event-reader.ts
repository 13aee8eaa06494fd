import { A2aError, errorWithTaskId, ownError } from '../../model/errors.js';
import { startOf } from '../../model/json/parse.js';
import { concatBytes, withoutByteOrderMark } from '../../model/json/utf8.js';
import { TaskIdFinder } from './task-id.js';

type OnEvent = (data: Uint8Array, name: string | undefined) => void;

/** The name of an event that came as bare JSON. An SSE event cannot have it. */
export const BARE_JSON = '\n';

const [LF, CR, SPACE, COLON] = [10, 13, 32, 58];
const LINE_BREAK = Uint8Array.of(LF);

/**
 * Reads a body as events, in chunks cut anywhere, and decodes none of their data. It goes by how the body begins: as
 * SSE, as a JSON value on each line, or as one value. It throws once an event passes `maxBytes`.
 * https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation
 */
export class EventReader {
  #framing: 'sse' | 'lines' | 'whole' | undefined;
  /** The start of a line whose end has not come. */
  #partial: Uint8Array[] = [];
  #partialBytes = 0;
  /** The lines of the event so far, with line breaks between them. */
  #data: Uint8Array[] = [];
  #dataBytes = 0;
  #name: string | undefined;
  #endedOnCr = false;
  #hasEvents = false;
  #hasJunk = false;

  constructor(
    private readonly maxBytes: number,
    private readonly onEvent: OnEvent,
  ) {}

  /** The bytes of an event that is not yet whole. */
  get heldBytes(): number {
    return this.#partialBytes + this.#dataBytes;
  }

  write(chunk: Uint8Array): void {
    let start = this.#endedOnCr && chunk[0] === LF ? 1 : 0;
    let [lf, cr] = [-2, -2];
    while (start < chunk.length) {
      if (lf !== -1 && lf < start) lf = chunk[start] === LF ? start : chunk.indexOf(LF, start);
      if (cr !== -1 && cr < start) cr = chunk.indexOf(CR, start);
      const end = cr === -1 || (lf !== -1 && lf < cr) ? lf : cr;
      if (end === -1) break;
      if (this.#partialBytes === 0) this.#takeLine(chunk, start, end);
      else this.#takePartial(chunk.subarray(start, end));
      start = end + (end === cr && lf === cr + 1 ? 2 : 1);
    }
    if (chunk.length > 0) this.#endedOnCr = chunk[chunk.length - 1] === CR;
    if (start >= chunk.length) return;
    this.#partial.push(chunk.subarray(start));
    this.#partialBytes += chunk.length - start;
    this.#requireRoom(this.#partialBytes - 'data: '.length);
  }

  /** Delivers a last event that lacks its end of line. */
  end(): void {
    this.#takePartial(new Uint8Array());
    this.#deliver();
    if (this.#hasJunk && !this.#hasEvents)
      throw ownError('INVALID_AGENT_RESPONSE', "The agent's answer is neither JSON nor events");
  }

  #takePartial(rest: Uint8Array): void {
    const line = concatBytes([...this.#partial, rest]);
    [this.#partial, this.#partialBytes] = [[], 0];
    this.#takeLine(line, 0, line.length);
  }

  #takeLine(bytes: Uint8Array, start: number, end: number): void {
    if (this.#framing === undefined) this.#takeFirstLine(withoutByteOrderMark(bytes.subarray(start, end)));
    else if (this.#framing !== 'sse') this.#takeJsonLine(bytes.subarray(start, end));
    else if (start === end) this.#deliver();
    else if (isDataLine(bytes, start, end))
      this.#add(bytes.subarray(start + (bytes[start + 5] === SPACE ? 6 : 5), end));
    else if (bytes[start] !== COLON) this.#takeField(startOf(bytes.subarray(start, end)));
  }

  #takeFirstLine(line: Uint8Array): void {
    const first = line.findIndex((byte) => byte > SPACE);
    if (first === -1) return;
    const ends = String.fromCharCode(line[first] as number, line.findLast((byte) => byte > SPACE) as number);
    this.#framing = ends === '{}' ? 'lines' : /^[{[<"]/.test(ends) ? 'whole' : 'sse';
    if (this.#framing !== 'sse') this.#name = BARE_JSON;
    this.#takeLine(line, first, line.length);
  }

  #takeJsonLine(line: Uint8Array): void {
    if (line.some((byte) => byte > SPACE)) this.#add(line);
    if (this.#framing === 'lines') this.#deliver();
  }

  #takeField(line: string): void {
    const [, field, value] = /^(event|id|retry)(?:: ?(.*))?$/s.exec(line) ?? [];
    if (field === 'event') this.#name = value || undefined;
    this.#hasJunk ||= field === undefined;
  }

  #add(line: Uint8Array): void {
    this.#requireRoom(line.length, line);
    if (this.#data.length > 0) this.#data.push(LINE_BREAK);
    this.#data.push(line);
    // A line costs memory even if it is empty.
    this.#dataBytes += Math.max(line.length + 1, 16);
  }

  #deliver(): void {
    const [data, name] = [this.#data, this.#name];
    if (this.#framing === 'sse') this.#name = undefined;
    if (data.length === 0) return;
    this.#data = [];
    this.#dataBytes = 0;
    this.#hasEvents = true;
    this.onEvent(concatBytes(data), name);
  }

  #requireRoom(bytes: number, line?: Uint8Array): void {
    if (this.#dataBytes + bytes <= this.maxBytes) return;
    const finder = new TaskIdFinder();
    for (const piece of [...this.#data, ...(line ? [line] : this.#partial)]) finder.write(piece);
    const message = `An event from the agent is past the limit of ${this.maxBytes} bytes`;
    throw errorWithTaskId(new A2aError('INVALID_AGENT_RESPONSE', message), finder.id);
  }
}

/** `data`, alone or before a colon. */
function isDataLine(bytes: Uint8Array, start: number, end: number): boolean {
  const isData = bytes[start] === 100 && bytes[start + 1] === 97 && bytes[start + 2] === 116 && bytes[start + 3] === 97;
  return isData && (end === start + 4 || bytes[start + 4] === COLON);
}
