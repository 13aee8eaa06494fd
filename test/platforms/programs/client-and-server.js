import * as client from 'a2a-interop/client';
import * as server from 'a2a-interop/server';
import { ask, hosted, report } from './round-trip.js';

hosted(server)
  .listen(0)
  .then(async (listening) => {
    const answers = { http: await ask(client, listening.url), sharesErrors: client.A2aError === server.A2aError };
    report(answers, listening);
  });
