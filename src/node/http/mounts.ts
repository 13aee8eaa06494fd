import type { IncomingMessage, ServerResponse } from 'node:http';
import type { WaitUntil } from '../../model/call.js';
import { asMountPath, withoutPrefix } from '../../server/http/paths.js';
import type { Router } from '../../server/http/router.js';
import type { NodeRequest, NodeResponse } from './exchange.js';
import { NodeExchange } from './exchange.js';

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

/** The part of a Fastify reply that the plugin uses. */
export interface FastifyReplyLike {
  raw: ServerResponse;
  hijack(): unknown;
  getHeaders(): Record<string, string | number | string[] | undefined>;
}

/** The ways to mount a hosted agent in a Node application. */
export interface NodeMounts {
  /**
   * A request handler for `node:http`, `node:http2`, Express and Connect. Requests that are not A2A's are passed to
   * `next`, if given.
   */
  handler(request: NodeRequest, response: NodeResponse, next?: () => void): void;
  /** A Fastify plugin, for `app.register`. */
  fastify(instance: FastifyLike): Promise<void>;
}

/** `prefix` is the path to serve under, where the framework does not say. */
export function nodeMounts(router: Router, prefix = '', waitUntil?: WaitUntil): NodeMounts {
  const ownPrefix = asMountPath(prefix);
  return {
    handler(request: NodeRequest & { baseUrl?: string }, response, next) {
      const { url = '/', baseUrl = '' } = request;
      const ownPath = baseUrl.endsWith(ownPrefix) ? '' : ownPrefix;
      const rest = withoutPrefix(url, ownPath);
      const exchange = new NodeExchange(request, response, rest ?? url, baseUrl + ownPath, waitUntil);
      if (next && (rest === undefined || !router.recognizes(exchange))) next();
      else router.handle(exchange);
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
          router.handle(
            new NodeExchange(raw, reply.raw, withoutPrefix(raw.url ?? '/', mountPath), mountPath, waitUntil),
          );
        });
      }
    },
  };
}
