// With the weather agent running: a2a-interop serve examples/hosting/concierge.ts
import { type Agent, artifact, failed, RemoteA2aAgent } from 'a2a-interop';

const weather = new RemoteA2aAgent(process.env.WEATHER_URL ?? 'http://localhost:9999');

export default {
  card: { name: 'Concierge', description: 'Asks about the weather, and advises' },
  async *run(turn) {
    // If the weather agent asks a question, this turn ends with it, and the answer finds its way back.
    const forecast = yield* weather.delegate(turn);
    if (forecast.state !== 'TASK_STATE_COMPLETED') return failed(`There is no forecast. ${forecast.text}`);
    return artifact('Pack light.', { name: 'advice' });
  },
} satisfies Agent;
