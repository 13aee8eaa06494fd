import { unwrapAnswer } from '../../bindings/http/answers.js';
import { EventReader } from '../../bindings/http/event-reader.js';
import type { HttpRequest } from '../../bindings/http/request.js';
import { codecOfWire } from '../../bindings/index.js';
import type { TransportOptions, Wire } from '../../bindings/transport.js';
import { openTransport } from '../../client/wires.js';
import { createCall, type SendCall } from '../../model/call.js';
import { type A2aError, hasCode, toA2aError } from '../../model/errors.js';
import { parseIfJson } from '../../model/json/parse.js';
import { isObject } from '../../model/json.js';
import { readError } from '../../wire/errors.js';
import { readResponse } from '../../wire/operations.js';
import { recordHttp } from './http.js';
import { type Run, RunWatcher, type SendOperation } from './run.js';

/**
 * Makes the agent run a task, once for each wire and operation. Every SDK's reading, and the trial of the gateway, go by
 * that one recording.
 */
export class Recorder {
  readonly #runs = new Map<string, Promise<Run>>();

  constructor(private readonly options: TransportOptions & { timeoutMs: number }) {}

  all(): Promise<Run[]> {
    return Promise.all(this.#runs.values());
  }

  overHttp(wire: Wire, operation: SendOperation, request: HttpRequest): Promise<Run> {
    return this.#once(wire, operation, request.origin + request.path, async (watcher) => {
      const call = createCall(operation, probeRequest(), {});
      let refusal: A2aError | undefined;
      const take = (json: unknown, name: string | undefined) => {
        try {
          const result = unwrapAnswer(json, call, wire.binding === 'JSONRPC', name);
          watcher.take(
            readResponse(codecOfWire(wire), 'sendStreamingMessage', result, { fromAgent: true, streaming: true }),
            result,
          );
        } catch (error) {
          // What cannot be read is for each SDK's rules to judge. An error that the agent sent fails them all.
          if (name === 'error' || (isObject(json) && json.error) || !hasCode(error, 'INVALID_AGENT_RESPONSE'))
            refusal ??= toA2aError(error);
        }
      };
      const events = new EventReader(Infinity, (data, name) => {
        const json = parseIfJson(data);
        for (const item of json ? [json].flat() : []) take(item, name);
      });
      const { answer, error } = await recordHttp({ ...request, signal: watcher.signal }, (chunk) =>
        events.write(chunk),
      );
      events.end();
      if (answer && answer.status > 299 && !error)
        refusal = readError(parseIfJson(answer.body), { operation, httpStatus: answer.status });
      const ending = watcher.finish(error);
      return { ...ending, error: refusal ?? ending.error, http: answer, requestId: jsonRpcFieldsOf(request).id };
    });
  }

  overGrpc(wire: Wire, { operation, request }: Pick<SendCall, 'operation' | 'request'>): Promise<Run> {
    return this.#once(wire, operation, wire.url, async (watcher) => {
      // A message of plain text has no bytes, which saves the request that finds out how to encode them.
      const transport = openTransport(wire, { ...this.options, base64Twice: false });
      const onEvent = operation === 'sendMessage' ? undefined : watcher.take;
      const failure = await transport(createCall(operation, request, { signal: watcher.signal }, onEvent)).then(
        (result) => (isObject(result) ? watcher.take(result) : undefined),
        toA2aError,
      );
      return watcher.finish(failure);
    });
  }

  #once(
    wire: Wire,
    operation: SendOperation,
    address: string,
    record: (watcher: RunWatcher) => Promise<Omit<Run, 'wire' | 'isStream'>>,
  ): Promise<Run> {
    const key = `${wire.version.id} ${wire.binding} ${operation} ${address}`;
    const isStream = operation === 'sendStreamingMessage';
    const run =
      this.#runs.get(key) ??
      record(new RunWatcher(this.options.timeoutMs)).then((rest) => ({ wire, isStream, ...rest }));
    this.#runs.set(key, run);
    return run;
  }
}

export function probeRequest() {
  const parts = [{ text: 'Hello. This is a connection check.' }];
  return { message: { messageId: crypto.randomUUID(), role: 'ROLE_USER' as const, parts } };
}

export function jsonRpcFieldsOf({ body = '' }: HttpRequest): { id?: unknown; method?: unknown } {
  const json = parseIfJson([body].flat().join(''));
  return isObject(json) && 'jsonrpc' in json ? json : {};
}
