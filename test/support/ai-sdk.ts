// What a provider streams.

export const says = (...deltas) => [
  { type: 'text-start', id: 't' },
  ...deltas.map((delta) => ({ type: 'text-delta', id: 't', delta })),
  { type: 'text-end', id: 't' },
];
export const calls = (toolName, input = {}, fields = {}) => ({
  type: 'tool-call',
  toolCallId: crypto.randomUUID(),
  toolName,
  input: JSON.stringify(input),
  ...fields,
});
export const ends = (unified = 'stop', raw = undefined) => ({
  type: 'finish',
  finishReason: { unified, raw },
  usage: { inputTokens: {}, outputTokens: {} },
});
export const answering = (text) => [...says(text), ends()];
export const calling = (...parts) => [...parts.flat(), ends('tool-calls')];

/** A mock model that takes the next of `steps` at each call. A step is a list of chunks, or a function of the prompt. */
export function scriptedModel({ ai, Model }, steps) {
  const left = [...steps];
  return new Model({
    // So that the SDK downloads nothing.
    supportedUrls: { '*/*': [/.*/] },
    async doStream({ prompt }) {
      const step = left.shift();
      const chunks = typeof step === 'function' ? step(prompt) : step;
      return { stream: ai.simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  });
}

/** The prompt of a model's latest call, a line for each part. */
export function lastPrompt(model) {
  const lineOf = ({ type, text, toolName, output, mediaType, approved }) =>
    text ??
    [type, toolName, mediaType, approved, output?.value ?? output?.reason]
      .filter((word) => word !== undefined)
      .join(' ');
  return model.doStreamCalls
    .at(-1)
    .prompt.flatMap(({ role, content }) => content.map((part) => `${role}: ${lineOf(part)}`));
}

/** The outputs of the tool calls in a model's latest prompt. */
export function toolOutputs(model) {
  const { prompt } = model.doStreamCalls.at(-1);
  return prompt.flatMap(({ role, content }) => (role === 'tool' ? content.map(({ output }) => output) : []));
}
