import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip, gunzipSync } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { answerTooLarge, networkError } from '../../bindings/http/errors.js';
import { type HttpClient, type HttpRequest, sendHttpRequest } from '../../bindings/http/request.js';
import { A2aError } from '../../model/errors.js';
import type { HeaderMap } from '../../model/headers.js';
import { toNodeBody } from '../../node/http/body.js';
import { createPool, loadUndici } from '../../node/http/pools.js';
import { toForwarded } from '../../node/proxy/connect.js';
import { proxyFor } from '../../node/proxy/environment.js';
import { checkForwardedAnswer } from '../../node/proxy/refusals.js';

/** An answer exactly as it came, with no repairs. */
export interface HttpAnswer {
  status: number;
  headers: HeaderMap;
  /** Decompressed. */
  body: Uint8Array;
  wasRedirected?: boolean;
  isUnlabelledGzip?: boolean;
  longestSilenceMs: number;
}

export interface HttpRecording {
  /** As much as came. Absent if not even its status did. */
  answer: HttpAnswer | undefined;
  /** Why it did not come to its end. */
  error: A2aError | undefined;
}

let pool: Dispatcher | undefined;

/** Sends a request until its `signal` aborts. `onChunk` takes the body of a success as it arrives. It never rejects. */
export async function recordHttp(request: HttpRequest, onChunk: (chunk: Uint8Array) => void): Promise<HttpRecording> {
  const chunks: Buffer[] = [];
  let answer: HttpAnswer | undefined;
  let error: A2aError | undefined;

  const client: HttpClient = async (hop) => {
    const { origin, method, body, signal, maxBytes } = hop;
    const undici = await loadUndici();
    pool ??= createPool(undici);
    const proxy = origin.startsWith('http:') ? proxyFor(origin) : undefined;
    const target = proxy ? toForwarded(proxy, hop) : hop;
    let heardAt = performance.now();
    const {
      statusCode: status,
      headers,
      body: stream,
    } = await pool.request({
      origin,
      path: target.path,
      method,
      // As every stock client does. A proxy that compresses a stream often holds it back.
      headers: { ...target.headers, 'accept-encoding': 'gzip' },
      body: body && toNodeBody(body),
      signal,
    });
    const current: HttpAnswer = {
      status,
      headers,
      body: new Uint8Array(),
      wasRedirected: hop !== request,
      longestSilenceMs: 0,
    };
    const hear = () => {
      current.longestSilenceMs = Math.max(current.longestSilenceMs, performance.now() - heardAt);
      heardAt = performance.now();
    };
    hear();
    answer = current;
    chunks.length = 0;
    let bytes = 0;
    for await (const chunk of decompressed(stream, headers['content-encoding'])) {
      hear();
      bytes += chunk.length;
      if (bytes > maxBytes) throw answerTooLarge(maxBytes);
      chunks.push(chunk);
      if (status <= 299 && !isGzip(chunks[0])) onChunk(chunk);
    }
    if (proxy) checkForwardedAnswer(status, headers);
    if (isGzip(chunks[0])) {
      const plain = gunzipSync(Buffer.concat(chunks.splice(0)), { maxOutputLength: maxBytes });
      current.isUnlabelledGzip = true;
      chunks.push(plain);
      if (status <= 299) onChunk(plain);
    }
    return { status, headers, body: undefined, request: hop };
  };

  await sendHttpRequest(client, request).catch((cause: Error) => {
    error = cause instanceof A2aError ? cause : networkError(cause, answer !== undefined, request.timeoutMs);
  });
  return { answer: answer && { ...answer, body: Buffer.concat(chunks) }, error };
}

function decompressed(body: Readable, encoding: unknown): AsyncIterable<Buffer> {
  if (encoding !== 'gzip' && encoding !== 'deflate' && encoding !== 'br') return body;
  // An error reaches the reader by way of the last stream.
  return pipeline(body, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}

function isGzip(chunk: Buffer | undefined): boolean {
  return chunk?.[0] === 0x1f;
}
