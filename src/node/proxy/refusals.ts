import { A2aError, ownError } from '../../model/errors.js';
import { getHeader, type HeaderMap } from '../../model/headers.js';

// No message names an address, since a gateway shows them to callers.

export function proxyUnreachable(reason: string): A2aError {
  return ownError('UNAVAILABLE', `The proxy cannot be reached (${reason})`);
}

export function proxyRefusal(status: number): A2aError {
  const meaning =
    status === 407
      ? "it needs credentials, or refuses those in the proxy's URL"
      : status >= 500
        ? 'it could not get through to the host'
        : 'it does not allow this host or port';
  return ownError('UNAVAILABLE', `The proxy answered HTTP ${status}: ${meaning}`, { httpStatus: 502 });
}

export function isProxyRefusal(error: unknown): boolean {
  return error instanceof A2aError && error.httpStatus === 502;
}

/** Throws if the answer to a plain HTTP request is the proxy's own. Outside a tunnel, only its headers can tell. */
export function checkForwardedAnswer(status: number, headers: HeaderMap): void {
  if (status !== 403 && status !== 407 && status < 500) return;
  const has = (name: string, pattern = /./) => pattern.test(getHeader(headers, name) ?? '');
  // https://www.rfc-editor.org/rfc/rfc9209#section-2.1.1
  if (status === 407 || has('proxy-status', /;\s*error=/) || has('x-squid-error') || has('server', /^tinyproxy/i))
    throw proxyRefusal(status);
  // A proxy adds `Via` to what it passes on: https://www.rfc-editor.org/rfc/rfc9110#section-7.6.3
  if (status === 403 && !has('via') && !has('content-type', /json/i) && !has('www-authenticate'))
    throw ownError('UNAVAILABLE', 'The proxy answered HTTP 403, or passed it on without saying so', {
      httpStatus: 502,
    });
}
