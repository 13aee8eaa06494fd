import { A2aError, hasCode, invalidField } from '../../model/errors.js';
import { EventStream, type Listener } from '../../model/event-stream.js';
import { type Fields, isObject } from '../../model/json.js';
import type { CallContext, Operation, RequestOf } from '../../model/service.js';
import type { RestRoute, Translation } from '../../wire/codec.js';
import { readError } from '../../wire/errors.js';
import { readResult, writeRequest } from '../../wire/operations.js';
import { HttpLink, type JsonRequest } from '../http/link.js';
import { peerTraits } from '../peer.js';
import { agentTranslation } from '../translation.js';
import type { Transport, TransportOptions, Wire } from '../transport.js';

export function restTransport(wire: Wire, options: TransportOptions): Transport {
  const link = new HttpLink(wire, options);
  const { codec, routes } = wire.version.rest;
  const base = link.url.pathname.replace(/\/+$/, '');
  const translationFor = (context: CallContext, streaming: boolean) =>
    agentTranslation(wire, context, streaming, peerTraits(link.server, options.base64Twice));

  function prepare<O extends Operation>(
    operation: O,
    request: RequestOf<O>,
    translation: Translation,
    signal: AbortSignal | undefined,
  ) {
    const route = routes.find((candidate) => candidate.operation === operation);
    if (!route) throw new A2aError('UNSUPPORTED_OPERATION', `A2A ${wire.version.id} has no route for ${operation}`);
    const [method = 'GET'] = route.methods;
    const written = writeRequest(codec, operation, request, translation) as Fields;
    const template = request.tenant && wire.version.hasTenants ? `/{tenant}${route.path}` : route.path;
    const path = base + template.replace(/\{(\w+)\}/g, (_, name: string) => segment(name, (request as Fields)[name]));
    const call: JsonRequest =
      method === 'POST'
        ? { operation, method, path, body: written, signal }
        : { operation, method, path, query: queryOf(route, written), signal };
    return { route, call };
  }

  return {
    async unary(operation, request, context) {
      const translation = translationFor(context, false);
      const { route, call } = prepare(operation, request, translation, context.signal);
      let result: unknown;
      try {
        result = await link.call(call, context);
      } catch (error) {
        if (!route.secondBody || !hasCode(error, 'INVALID_PARAMS')) throw error;
        result = await link.call({ ...call, body: route.secondBody(call.body as Fields) }, context).catch((second) => {
          throw hasCode(second, 'INVALID_PARAMS', 'INTERNAL_ERROR') ? error : second;
        });
      }
      return readResult(codec, operation, result, translation);
    },

    stream: (operation, request, context) =>
      new EventStream(async (emit, signal) => {
        const translation = translationFor(context, true);
        const { call } = prepare(operation, request, translation, signal);
        call.onEvent = unlessError((json) => emit(readResult(codec, operation, json, translation)), operation);
        const plain = await link.call(call, context);
        if (plain !== undefined) call.onEvent(plain, undefined);
      }, context.signal),

    extension: ({ method, path, params }, context, emit) =>
      link.call(
        { method, path: base + path, body: params, signal: context.signal, onEvent: unlessError(emit) },
        context,
      ),
  };
}

/** The Go SDK does not name its error events, so the body tells too. */
function unlessError(emit: Listener<unknown>, operation?: Operation) {
  return (json: unknown, name: string | undefined) => {
    const looksLikeError =
      isObject(json) && (json.error != null || (typeof json.code === 'number' && typeof json.message === 'string'));
    if (name === 'error' || looksLikeError) throw readError(json, { operation });
    return emit(json);
  };
}

function segment(name: string, value: unknown): string {
  if (typeof value !== 'string' || value === '') throw invalidField(name, 'is required');
  // A server would resolve dots, or decode a slash, into a path that the caller has no business with.
  if (/(^|[/\\])\.\.?($|[/\\])/.test(value) || /\p{Surrogate}/u.test(value))
    throw invalidField(name, 'cannot be put in a URL path');
  return encodeURIComponent(value);
}

function queryOf(route: RestRoute, written: Fields): string {
  const given = (route.query ?? []).filter((name) => written[name] !== undefined);
  return new URLSearchParams(given.map((name): [string, string] => [name, String(written[name])])).toString();
}
