import { isEventStream } from '../../bindings/http/request.js';
import { getHeader } from '../../model/headers.js';
import { parseIfJson } from '../../model/json/parse.js';
import { isObject } from '../../model/json.js';
import type { HttpRules, JsonRpcRules } from '../../peers/stock/answer-rules.js';
import type { HttpAnswer } from '../recording/http.js';
import { quote, Refusal } from './refusal.js';

/** The JSON values that a client with these rules finds in a successful answer. It throws a `Refusal` where that would. */
export function* valuesIn(answer: HttpAnswer, isStream: boolean, rules: HttpRules): Generator<unknown> {
  const { status, headers, isUnlabelledGzip } = answer;
  if (status !== 200 && rules.needsStatus200) throw new Refusal(`the status is ${status}, not 200`);
  if (isUnlabelledGzip) throw new Refusal('the answer is compressed, and has no Content-Encoding');

  const text = new TextDecoder().decode(answer.body);
  if (!isStream) {
    const first = rules.readsFirstValue ? parseIfJson(text.trimStart().split('\n', 1)[0]) : undefined;
    return yield parse(
      text,
      first,
      isEventStream(headers) ? 'the answer is an event stream' : 'the answer is not one JSON value',
    );
  }

  const isLabelled = isEventStream(headers);
  const mislabelled = `its Content-Type is ${quote(getHeader(headers, 'content-type') ?? '')}, not text/event-stream`;
  if (!isLabelled && rules.unlabelledStream === 'refused') throw new Refusal(mislabelled);
  if (!isLabelled && rules.unlabelledStream === 'one-event') return yield parse(text, undefined, mislabelled);
  const events = eventsIn(text, rules);
  if (events.length === 0) throw new Refusal(isLabelled ? 'it holds no event that is framed as SSE' : mislabelled);
  for (const data of events) {
    const json = parseIfJson(data);
    if (json === undefined && rules.dataLines !== 'joined' && /^\s*\{|\}\s*$/.test(data))
      throw new Refusal('an event is spread over several data lines', 'Write each event on one line.');
    yield parse(data, json, `the event ${quote(data)} is not JSON`);
  }
}

function parse(text: string, fallback: unknown, reason: string): unknown {
  const json = parseIfJson(text) || fallback;
  if (json === undefined) throw new Refusal(reason);
  return json;
}

function eventsIn(text: string, { dataLines, isStrictSse }: HttpRules): string[] {
  const lines = text.split(isStrictSse ? /\r\n|\r|\n/ : /\r?\n/);
  const dataOf = (line: string) => (line.startsWith('data:') ? [line.slice(5).replace(/^ /, '')] : []);
  if (dataLines === 'each') return lines.flatMap(dataOf);

  const events: string[] = [];
  let data: string[] = [];
  // What follows the last line break is no line yet.
  for (const line of [...lines.slice(0, -1), ...(isStrictSse ? [] : [''])]) {
    data.push(...dataOf(line));
    if (line !== '') continue;
    const event = dataLines === 'last' ? data.at(-1) : data.join('\n');
    if (event) events.push(event);
    data = [];
  }
  return events;
}

/** The result in a JSON-RPC answer to the request with `requestId`. */
export function resultIn(json: unknown, requestId: unknown, rules: JsonRpcRules): unknown {
  if (!isObject(json) || json.result == null) throw new Refusal('the answer is not a JSON-RPC result');
  if (rules.needsVersion && json.jsonrpc !== '2.0') throw new Refusal('the answer lacks "jsonrpc": "2.0"');
  if (rules.failsOnNullError && 'error' in json) throw new Refusal('the answer has "error": null beside its result');
  // An agent that echoes this id would echo the client's own, of whatever type.
  const isTolerated = rules.checksId === 'type' ? json.id == null || typeof json.id === rules.id : !rules.checksId;
  if (json.id !== requestId && !isTolerated) throw new Refusal("the answer's id is not the request's");
  return json.result;
}
