import { type Interceptor, isSend } from '../model/call.js';
import { encodeFiles } from '../model/file-bytes.js';

/** Turns files that were given as bytes into base64, before any other interceptor sees them. */
export const fileEncoding: Interceptor = (call, next) => {
  if (!isSend(call)) return next(call);
  const message = encodeFiles(call.request.message);
  return next(message === call.request.message ? call : { ...call, request: { ...call.request, message } });
};
