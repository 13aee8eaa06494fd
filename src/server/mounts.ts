import type { IncomingMessage, ServerResponse } from 'node:http';
import { FetchExchange, withoutPrefix } from './fetch.js';
import { NodeExchange } from './node.js';
import type { Router } from './router.js';

/** The part of a Fastify instance that the plugin uses. */
export interface FastifyLike {
  prefix: string;
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parser: (request: unknown, payload: unknown, done: (error: null) => void) => void,
  ): unknown;
  all(path: string, handler: (request: { raw: IncomingMessage }, reply: FastifyReplyLike) => void): unknown;
}

interface FastifyReplyLike {
  raw: ServerResponse;
  hijack(): unknown;
  getHeaders(): Record<string, string | number | string[] | undefined>;
}

/** The ways to put a server inside an application. */
export interface Mounts {
  /** For `node:http`, Express and Connect. With `next`, requests that are not A2A's go on to it. */
  handler(request: IncomingMessage, response: ServerResponse, next?: () => void): void;
  /** For Hono, Next.js and anything else that speaks `Request` and `Response`. */
  fetch(request: Request): Promise<Response>;
  /** A Fastify plugin. */
  fastify(instance: FastifyLike): Promise<void>;
}

/** `prefix` is the path to serve under, where the framework does not say. */
export function mountsFor(router: Router, prefix = ''): Mounts {
  const ownPrefix = asMountPath(prefix);
  return {
    handler(request: IncomingMessage & { baseUrl?: string }, response, next) {
      const { url = '/', baseUrl = '' } = request;
      const ownPath = baseUrl.endsWith(ownPrefix) ? '' : ownPrefix;
      const rest = withoutPrefix(url, ownPath);
      const exchange = new NodeExchange(request, response, rest ?? url, baseUrl + ownPath);
      if (next && (rest === undefined || !router.recognizes(exchange))) next();
      else router.handle(exchange);
    },
    fetch(request) {
      const exchange = new FetchExchange(request, ownPrefix);
      router.handle(exchange);
      return exchange.response;
    },
    async fastify(instance) {
      // Within this plugin alone, bodies are left unread, so that our limits, errors and big integers hold.
      instance.removeAllContentTypeParsers();
      instance.addContentTypeParser('*', (_request, _payload, done) => done(null));
      const mountPath = instance.prefix.replace(/\/+$/, '');
      for (const path of ['/', '/*']) {
        instance.all(path, ({ raw }, reply) => {
          for (const [name, value] of Object.entries(reply.getHeaders()))
            if (value !== undefined) reply.raw.setHeader(name, value);
          reply.hijack();
          router.handle(new NodeExchange(raw, reply.raw, withoutPrefix(raw.url ?? '/', mountPath), mountPath));
        });
      }
    },
  };
}

/** With one slash before it and none after. The root is `''`. */
export function asMountPath(prefix: string): string {
  return prefix.replace(/^\/*/, '/').replace(/\/+$/, '');
}
