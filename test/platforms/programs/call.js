import { A2aError, connect, RemoteA2aAgent, textOf } from 'a2a-interop/client';

const saying = (text) => ({ message: { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }] } });

/** Each takes the agent's source, the client's options, the test's input, and a list for what came before a failure. */
const CALLS = {
  async converse(source, options, inputs) {
    const agent = new RemoteA2aAgent(source, options);
    const tasks = [];
    for (const input of inputs) tasks.push((await agent.send(input)).task);
    return tasks;
  },

  async send(source, options, text) {
    const agent = await connect(source, options);
    const { task } = await agent.sendMessage(saying(text));
    return { wire: agent.wire, text: textOf(task.artifacts[0]) };
  },

  async sendBytes(source, options, bytes) {
    return (await new RemoteA2aAgent(source, options).send(['file', { raw: Uint8Array.from(bytes) }])).task;
  },

  async stream(source, options, text, seen) {
    for await (const event of (await connect(source, options)).sendStreamingMessage(saying(text))) seen.push(event);
  },

  /** The agent goes on until it is cancelled, so a client that buffered the stream would never get that far. */
  async cancelMidStream(source, options, text, seen) {
    const agent = await connect(source, options);
    for await (const event of agent.sendStreamingMessage(saying(text))) {
      seen.push(event);
      if (event.task) await agent.cancelTask({ id: event.task.id });
    }
  },

  async abortMidStream(source, options, text, seen) {
    const controller = new AbortController();
    const agent = await connect(source, options);
    for await (const event of agent.sendStreamingMessage(saying(text), { signal: controller.signal })) {
      seen.push(event);
      controller.abort(new Error('Enough'));
    }
  },

  async abortSend(source, options, text) {
    const controller = new AbortController();
    const agent = await connect(source, options);
    setTimeout(() => controller.abort(new Error('Enough')), 100);
    return agent.sendMessage(saying(text), { signal: controller.signal });
  },

  get: async (source, options, id) => (await connect(source, options)).getTask({ id }),

  async ownFetch(source, options, text, seen) {
    const recording = (input, init) => {
      const request = new Request(input, init);
      seen.push(`${request.method} ${new URL(request.url).pathname}`);
      request.headers.set('x-through', 'fetch');
      return fetch(request);
    };
    return CALLS.send(source, { ...options, fetch: recording }, text);
  },

  // Browsers and Workers refuse their fetch when it is called as a method of another object.
  globalFetch: (source, options, text) => CALLS.send(source, { ...options, fetch }, text),

  intercepted(source, options, text) {
    const tag = (call, next) => next({ ...call, headers: { ...call.headers, 'x-through': call.operation } });
    return CALLS.send(source, { ...options, interceptors: [tag] }, text);
  },
};

/** Makes the call that the path names, and answers with how it went. */
export default ({ usesFetch }) =>
  async (request) => {
    const { source, input, options } = await request.json();
    const call = CALLS[new URL(request.url).pathname.slice(1)];
    const seen = [];
    try {
      const result = await call(source, { ...options, ...(usesFetch && { fetch }) }, input, seen);
      return Response.json({ result, seen });
    } catch (error) {
      const { code, message } = error;
      return Response.json({ error: { isA2aError: error instanceof A2aError, code, message }, seen });
    }
  };
