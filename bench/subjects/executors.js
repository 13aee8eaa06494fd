import { randomUUID } from 'node:crypto';

// The echo agent for each major of the SDK, with nothing in it that the SDK does not need.

export const CARD = {
  name: 'Echo',
  description: 'Repeats',
  version: '1',
  defaultInputModes: [],
  defaultOutputModes: [],
  skills: [],
};

function executor({ textOf, textPart, task, status, chunk }) {
  return {
    async execute({ userMessage, taskId, contextId, task: earlier }, bus) {
      const ids = { taskId, contextId };
      const [command, count] = textOf(userMessage.parts[0]).slice(0, 20).split(' ');
      bus.publish(task(ids, userMessage, earlier));
      bus.publish(status(ids, 'working'));
      if (command === 'idle') await new Promise(() => {});
      if (command === 'chunks')
        for (let index = 0; index < count; index++) bus.publish(chunk(ids, [textPart(`token ${index} `)], index > 0));
      else if (command !== 'ask') bus.publish(chunk(ids, userMessage.parts, false));
      bus.publish(
        command === 'ask' ? status(ids, 'input-required', [textPart('And then?')]) : status(ids, 'completed'),
      );
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      bus.publish(status({ taskId, contextId: '' }, 'canceled'));
      bus.finished();
    },
  };
}

const now = () => new Date().toISOString();

export const executor03 = executor({
  textOf: (part) => part.text ?? '',
  textPart: (text) => ({ kind: 'text', text }),
  task: ({ taskId: id, contextId }, message, earlier) => ({
    kind: 'task',
    id,
    contextId,
    history: [message],
    ...earlier,
    status: { state: 'submitted', timestamp: now() },
  }),
  status: (ids, state, parts) => ({
    kind: 'status-update',
    ...ids,
    status: {
      state,
      timestamp: now(),
      message: parts && { kind: 'message', role: 'agent', messageId: randomUUID(), parts },
    },
    final: state !== 'working',
  }),
  chunk: (ids, parts, append) => ({
    kind: 'artifact-update',
    ...ids,
    artifact: { artifactId: 'answer', parts },
    append,
  }),
});

const STATES = { working: 2, completed: 3, canceled: 5, 'input-required': 6 };
const message10 = (ids, parts) => ({
  ...ids,
  role: 2,
  messageId: randomUUID(),
  parts,
  extensions: [],
  referenceTaskIds: [],
});

export const executor10 = executor({
  textOf: ({ content }) => (content.$case === 'text' ? content.value : ''),
  textPart: (value) => ({ content: { $case: 'text', value }, filename: '', mediaType: '' }),
  task: ({ taskId: id, contextId }, message, earlier) => ({
    kind: 'task',
    data: { id, contextId, history: [message], artifacts: [], ...earlier, status: { state: 1, timestamp: now() } },
  }),
  status: (ids, state, parts) => ({
    kind: 'statusUpdate',
    data: { ...ids, status: { state: STATES[state], timestamp: now(), message: parts && message10(ids, parts) } },
  }),
  chunk: (ids, parts, append) => ({
    kind: 'artifactUpdate',
    data: {
      ...ids,
      artifact: { artifactId: 'answer', name: '', description: '', parts, extensions: [] },
      append,
      lastChunk: false,
    },
  }),
});
