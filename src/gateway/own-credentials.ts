import type { Call, ExtensionMethodCall, Interceptor } from '../model/call.js';
import { methodNotFound } from '../model/call.js';
import { A2aError, errorWithTaskId, hasCode } from '../model/errors.js';
import { foldKey } from '../model/fields.js';
import { unfold } from '../model/json/parse.js';
import { isObject } from '../model/json.js';

// What changes when the agent sees the gateway as its one caller, and so trusts whatever the gateway passes on.

/** Refuses each of the agent's own methods that is not `allowed`, and takes the tenant off the rest. */
export function restrictMethods(allowed: readonly string[]): Interceptor {
  const routes = allowed.filter((name) => name.startsWith('/')).map(toPattern);
  const isAllowed = ({ request: { method, path } }: ExtensionMethodCall) =>
    path === undefined ? allowed.includes(method) : routes.some((route) => route.test(path));

  return (call, next) => {
    if (call.operation !== 'extensionMethod') return next(call);
    if (!isAllowed(call))
      throw methodNotFound(
        call.request,
        ". This gateway passes on only those of the agent's own methods that --allow-method names",
      );
    const params = unfold(call.request.params);
    if (!isObject(params)) return next(call);
    const fields = Object.entries(params).filter(([key]) => foldKey(key) !== 'tenant');
    return next({ ...call, request: { ...call.request, params: Object.fromEntries(fields) } });
  };
}

/** A `*` stands for one plain segment of a route, or part of one. */
function toPattern(route: string): RegExp {
  const literals = route.split('*').map((text) => text.replace(/[^\w/]/g, '\\$&'));
  return new RegExp(`^${literals.join('[\\w~-][\\w.~-]*')}$`);
}

/** Tells the agent who is calling, in a header that no caller can set. `name` is in lower case. */
export function addCallerHeader(name: string): Interceptor {
  return (call: Call, next) => {
    // Servers that follow CGI read `_` and `-` alike.
    const others = Object.entries(call.headers).filter(([given]) => foldKey(given) !== foldKey(name));
    const id = call.caller?.id.replace(/[^!-$&-~]+/g, encodeURIComponent);
    return next({ ...call, headers: { ...Object.fromEntries(others), [name]: id } });
  };
}

/**
 * A 401 or 403 from the agent is no fault of the caller, who must not be told to get new credentials. An agent that
 * `knowsCaller` may well mean its 403 for that caller.
 */
export function reportAsGatewayFault(knowsCaller: boolean): Interceptor {
  return (call, next) =>
    next(call).catch((error) => {
      if (!hasCode(error, 'UNAUTHENTICATED') && (knowsCaller || !hasCode(error, 'PERMISSION_DENIED'))) throw error;
      throw errorWithTaskId(credentialsRefused(error), error.taskId);
    });
}

export function credentialsRefused(refusal: A2aError): A2aError {
  const reason = "The agent refuses the gateway's credentials";
  const diagnosis = { reason, upstreamStatus: refusal.diagnosis?.upstreamStatus };
  return new A2aError('UNAVAILABLE', reason, { httpStatus: 502, diagnosis });
}
