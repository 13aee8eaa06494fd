// One Express application for either major of @a2a-js/sdk, reachable by clients of both protocol versions.
import { type AgentExecutor, InMemoryTaskStore } from '@a2a-js/sdk/server';
import {
  attachA2aRoutesToApp,
  buildAgentCard,
  makeArtifact,
  makeMessage,
  makeTaskArtifactUpdateEvent,
  makeTaskStatus,
  makeTaskStatusUpdateEvent,
  makeTextPart,
  partText,
  ROLE_AGENT,
  TS_CANCELED,
  TS_COMPLETED,
  TS_INPUT_REQUIRED,
} from 'a2a-interop/sdk';
import express from 'express';

const agentExecutor: AgentExecutor = {
  async execute({ userMessage, taskId, contextId }, bus) {
    const city = userMessage.parts.map(partText).join('').trim();
    if (!city) {
      const message = makeMessage({ role: ROLE_AGENT, parts: [makeTextPart('Which city?')] });
      bus.publish(
        makeTaskStatusUpdateEvent({ taskId, contextId, status: makeTaskStatus(TS_INPUT_REQUIRED, { message }) }),
      );
      return;
    }
    bus.publish(
      makeTaskArtifactUpdateEvent({
        taskId,
        contextId,
        artifact: makeArtifact({ parts: [makeTextPart(`Sunny in ${city}`)] }),
      }),
    );
    bus.publish(makeTaskStatusUpdateEvent({ taskId, contextId, status: makeTaskStatus(TS_COMPLETED) }));
  },
  async cancelTask(taskId, bus) {
    bus.publish(makeTaskStatusUpdateEvent({ taskId, contextId: '', status: makeTaskStatus(TS_CANCELED) }));
  },
};

const app = express();
const agentCard = buildAgentCard({
  name: 'Weather',
  description: 'Forecasts by city',
  url: 'http://localhost/weather',
});
attachA2aRoutesToApp(app, { agentCard, agentExecutor, taskStore: new InMemoryTaskStore(), prefix: '/weather' });

const server = app.listen(Number(process.env.PORT ?? 9999), '127.0.0.1', () => {
  const address = server.address();
  if (typeof address === 'object') console.log(`http://127.0.0.1:${address?.port}/weather/`);
});
