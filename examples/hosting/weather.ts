// a2a-interop serve examples/hosting/weather.ts --port 9999
import { type Agent, inputRequired } from 'a2a-interop';

export default {
  card: { name: 'Weather', description: 'Forecasts by city' },
  async *run({ text }) {
    if (!text) return yield inputRequired('Which city?');
    yield `${text}: sunny `;
    yield 'all week.';
  },
} satisfies Agent;
