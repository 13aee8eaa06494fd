import type { ExtensionMethodCall, OperationCall, Reply } from '../../model/call.js';
import { A2aError, errorWithTaskId, hasCode, invalidField } from '../../model/errors.js';
import type { Flow } from '../../model/event-stream.js';
import { type Fields, isObject } from '../../model/json.js';
import type { Operation } from '../../model/operations.js';
import { isStreaming } from '../../model/operations.js';
import type { SendMessageRequest } from '../../model/requests.js';
import { isJavaParseFailure } from '../../peers/java-sdk.js';
import { writeRequest } from '../../wire/operations.js';
import { taskIdIn } from '../../wire/read/respell.js';
import { isTenantRoute } from '../../wire/routes.js';
import type { RestRoute } from '../../wire/version.js';
import { emitEvents, readAnswer, unwrapAnswer } from '../http/answers.js';
import { JsonHttpClient, type JsonRequest } from '../http/json-client.js';
import type { TransportFactory } from '../transport.js';
import { translationWithTraits } from '../transport.js';
import { AgentSdk } from './agent-sdk.js';

export const restTransport: TransportFactory = (wire, options) => {
  const http = new JsonHttpClient(wire, options);
  const { codec, routes } = wire.version.rest;
  const base = http.url.pathname.replace(/\/+$/, '');
  const sdk =
    codec.variesByPeer &&
    new AgentSdk(http, () => {
      const path = base + fillPath(routeOf('getTask', wire.tenant), { id: crypto.randomUUID(), tenant: wire.tenant });
      return { operation: 'getTask', method: 'GET', path };
    });
  const translationFor = (call: OperationCall) => translationWithTraits(wire, call, sdk?.traits, options);
  /** Resolves once the agent's SDK has been asked for, if that is needed to read `json`. */
  const probeIfAmbiguous = (json: unknown, call: OperationCall) =>
    sdk?.shouldProbe && codec.hasAmbiguousFile?.(json) ? sdk.probe(call) : undefined;

  function routeOf(operation: Operation, tenant: string | undefined): RestRoute {
    const route = findRoute(routes, operation, tenant);
    if (!route) throw new A2aError('UNSUPPORTED_OPERATION', `A2A ${wire.version.id} has no route for ${operation}`);
    return route;
  }

  function send(call: OperationCall, route: RestRoute, method: string): Promise<unknown> {
    const { operation, request } = call;
    const written = writeRequest(codec, operation, request, translationFor(call)) as Fields;
    const sent: JsonRequest = { operation, method, path: base + fillPath(route, request), onErrorBody: sdk?.learn };
    if (method === 'POST') sent.body = written;
    else sent.query = queryOf(route, written);
    return isStreaming(operation) ? stream(call, sent) : unary(call, sent, route);
  }

  async function unary(call: OperationCall, sent: JsonRequest, route: RestRoute): Promise<unknown> {
    let result: unknown;
    try {
      result = await http.send(sent, call);
    } catch (error) {
      if (!route.secondBody || !hasCode(error, 'INVALID_PARAMS')) throw error;
      result = await http.send({ ...sent, body: route.secondBody(sent.body as Fields) }, call).catch((second) => {
        throw hasCode(second, 'INVALID_PARAMS', 'INTERNAL_ERROR') ? error : second;
      });
    }
    const asking = probeIfAmbiguous(result, call);
    if (asking) await asking.catch((error) => Promise.reject(errorWithTaskId(error, taskIdIn(result))));
    return readAnswer(result, call, codec, translationFor(call), false);
  }

  function stream(call: OperationCall, sent: JsonRequest): Promise<unknown> {
    let translation = translationFor(call);
    const emit = (json: unknown, name: string | undefined) => {
      if (isObject(json) && json.error) sdk?.learn(json);
      return emitEvents(unwrapAnswer(json, call, false, name), call, codec, translation);
    };
    if (!sdk?.shouldProbe) return http.send({ ...sent, onEvent: emit }, call);

    // From the first event that cannot be read until the SDK is known, all wait their turn.
    let queue: Promise<unknown> | undefined;
    let stop: Reply['stop'];
    const onReply = (reply: Reply) => {
      stop = reply.stop;
      call.onReply?.(reply);
    };
    const onEvent = (json: unknown, name: string | undefined): Flow => {
      queue ??= probeIfAmbiguous(json, call);
      if (!queue) return emit(json, name);
      queue = queue.then((flow): unknown => {
        translation = translationFor(call);
        return flow === 'stop' ? flow : emit(json, name);
      });
      return queue.then((flow) => (flow === 'stop' ? stop?.() : undefined), stop);
    };
    return http.send({ ...sent, onEvent }, { ...call, onReply }).finally(() => queue);
  }

  /** Makes the call to suit the agent's SDK. A refusal may show that, and only then is it made a second time. */
  async function sendWithSdkFallbacks(call: OperationCall): Promise<unknown> {
    const { operation, request } = call;
    const route = routeOf(operation, request.tenant);
    if (sdk?.shouldProbe && (request as Partial<SendMessageRequest>).message?.parts.some(({ raw }) => raw))
      await sdk.probe(call);
    const before = sdk?.traits;
    const isSubscription = operation === 'subscribeToTask';
    const [method = 'GET'] = isSubscription && before?.subscribesByPost ? ['POST'] : route.methods;
    try {
      return await send(call, route, method);
    } catch (error) {
      const after = sdk?.traits;
      if (after?.hasBareParts && !before?.hasBareParts && isJavaParseFailure(error)) return send(call, route, method);
      const other = route.methods.find((candidate) => candidate !== method);
      // A server that has no such route may take the verb for a part of the task's id.
      const isMisread = method === 'GET' && (after?.subscribesByPost || after?.isEncodingAssumed);
      if (!other || !(hasCode(error, 'METHOD_NOT_FOUND') || (isMisread && hasCode(error, 'TASK_NOT_FOUND'))))
        throw error;
      return send(call, route, other).catch((second) => {
        throw hasCode(second, 'METHOD_NOT_FOUND') ? error : second;
      });
    }
  }

  function extensionMethod(call: ExtensionMethodCall): Promise<unknown> {
    const { method, path, params } = call.request;
    const onEvent = (json: unknown, name: string | undefined) => call.onResult?.(unwrapAnswer(json, call, false, name));
    return http.send({ method, path: base + path, body: params, onEvent }, call);
  }

  return (call) => (call.operation === 'extensionMethod' ? extensionMethod(call) : sendWithSdkFallbacks(call));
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
