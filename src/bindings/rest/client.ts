import type { ExtensionMethodCall, OperationCall } from '../../model/call.js';
import { A2aError, hasCode, invalidField } from '../../model/errors.js';
import type { Fields } from '../../model/json.js';
import type { Operation } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import { agentTraits } from '../../peers/index.js';
import { writeRequest } from '../../wire/operations.js';
import { isTenantRoute } from '../../wire/routes.js';
import type { RestRoute } from '../../wire/version.js';
import { emitEvents, readAnswer, unwrapAnswer } from '../http/answers.js';
import { JsonHttpClient, type JsonRequest } from '../http/json-client.js';
import type { TransportFactory } from '../transport.js';
import { agentTranslation } from '../transport.js';

export const restTransport: TransportFactory = (wire, options) => {
  const http = new JsonHttpClient(wire, options);
  const { codec, routes } = wire.version.rest;
  const base = http.url.pathname.replace(/\/+$/, '');

  function prepare(call: OperationCall) {
    const { operation, request } = call;
    const traits = codec.variesByPeer && agentTraits({ server: http.server }, options.base64Twice);
    const translation = agentTranslation(wire, call, traits);
    const route = findRoute(routes, operation, request.tenant);
    if (!route) throw new A2aError('UNSUPPORTED_OPERATION', `A2A ${wire.version.id} has no route for ${operation}`);
    const [method = 'GET'] = route.methods;
    const written = writeRequest(codec, operation, request, translation) as Fields;
    const path = base + fillPath(route, request);
    const sent: JsonRequest =
      method === 'POST'
        ? { operation, method, path, body: written }
        : { operation, method, path, query: queryOf(route, written) };
    return { route, sent, translation };
  }

  async function unary(call: OperationCall): Promise<unknown> {
    const { route, sent, translation } = prepare(call);
    let result: unknown;
    try {
      result = await http.send(sent, call);
    } catch (error) {
      if (!route.secondBody || !hasCode(error, 'INVALID_PARAMS')) throw error;
      result = await http.send({ ...sent, body: route.secondBody(sent.body as Fields) }, call).catch((second) => {
        throw hasCode(second, 'INVALID_PARAMS', 'INTERNAL_ERROR') ? error : second;
      });
    }
    return readAnswer(result, call, codec, translation, false);
  }

  function stream(call: OperationCall): Promise<unknown> {
    const { sent, translation } = prepare(call);
    sent.onEvent = (json, name) => emitEvents(unwrapAnswer(json, call, false, name), call, codec, translation);
    return http.send(sent, call);
  }

  function extensionMethod(call: ExtensionMethodCall): Promise<unknown> {
    const { method, path, params } = call.request;
    const onEvent = (json: unknown, name: string | undefined) => call.onResult?.(unwrapAnswer(json, call, false, name));
    return http.send({ method, path: base + path, body: params, onEvent }, call);
  }

  return (call) => {
    if (call.operation === 'extensionMethod') return extensionMethod(call);
    return isStreaming(call.operation) ? stream(call) : unary(call);
  };
};

/** The operation's route with a tenant in it, if there is a tenant and such a route. */
export function findRoute(
  routes: readonly RestRoute[],
  operation: Operation,
  tenant: string | undefined,
): RestRoute | undefined {
  const own = routes.filter((route) => route.operation === operation);
  return (tenant ? own.find(isTenantRoute) : undefined) ?? own[0];
}

export function fillPath({ path }: RestRoute, request: object): string {
  return path.replace(/\{(\w+)\}/g, (_, name: string) => encodeSegment(name, (request as Fields)[name]));
}

function encodeSegment(name: string, value: unknown): string {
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
