import * as server from 'a2a-interop/server';
import { aborted, agentWith } from './agent.js';

const { apiKeyAuth, jwtAuth, memoryStore, toA2a } = server;

/** Hosts the agent under one prefix for each set of options. */
export default function host({ signingKey, jwt, waitUntil }) {
  const agent = agentWith(server);
  const hosted = {
    plain: toA2a(agent, { prefix: '/plain' }),
    keyed: toA2a(
      { ...agent, extendedCard: { description: 'The extended card' } },
      { prefix: '/keyed', authenticate: apiKeyAuth({ alice: 'key', bob: 'other' }), store: memoryStore() },
    ),
    jwt: toA2a(agent, { prefix: '/jwt', authenticate: jwtAuth(jwt) }),
    signed: toA2a(agent, { prefix: '/signed', signingKey }),
    pushing: toA2a(agent, { prefix: '/pushing', allowWebhookHosts: ['127.0.0.1'] }),
    waiting: toA2a(agent, { prefix: '/waiting', waitUntil }),
  };

  const listen = () =>
    toA2a(agent)
      .listen(0)
      .then(
        ({ url }) => ({ url }),
        ({ message }) => ({ message }),
      );

  return async (request, ...rest) => {
    const [, name] = new URL(request.url).pathname.split('/');
    if (name === 'aborted') return Response.json(aborted);
    if (name === 'globals') return Response.json([typeof process, typeof Buffer]);
    if (name === 'listen') return Response.json(await listen());
    // With no context to fall back on, so that only the option can keep the task going.
    if (name === 'waiting') return hosted.waiting.fetch(request);
    return hosted[name]?.fetch(request, ...rest) ?? new Response(null, { status: 404 });
  };
}
