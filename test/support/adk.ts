import { toA2a as adkServer, BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, setLogger, Workflow } from '@google/adk';
import { fromAdk, RemoteA2aAgent, textOf } from '../../src/index.ts';
import { listen } from '../peers/listen.js';
import { host } from './hosting.ts';
import { closing } from './mock-agent.ts';
import { stateOf } from './scenarios.ts';

// ADK exports no telemetry unless its providers are set up, which nothing here does.
setLogger(null);

export const responding = (parts, fields) => ({ content: { role: 'model', parts }, ...fields });
export const saying = (text, fields) => responding([{ text }], fields);
export const calling = (name, args = {}) => responding([{ functionCall: { name, args } }]);
/** As a model streams: each chunk, and then the whole. */
export const streaming = (...chunks) => [
  ...chunks.map((text) => saying(text, { partial: true })),
  saying(chunks.join('')),
];

/** An agent whose model gives the responses that `respond` makes of the conversation. */
export function scripted(name, respond, config) {
  class Scripted extends BaseLlm {
    async *generateContentAsync({ contents }) {
      for (const response of [await respond(contents)].flat()) {
        await new Promise(setImmediate);
        yield response;
      }
    }
  }
  return new LlmAgent({ name, description: 'Helps', model: new Scripted({ model: 'scripted' }), ...config });
}

export const tool = (name, execute, config) => new FunctionTool({ name, description: name, execute, ...config });

/** An agent that calls the tool first, and after that says the last thing that it has heard. */
export function using(aTool, args) {
  function respond(contents) {
    if (contents.length === 1) return calling(aTool.name, args);
    const { text, functionResponse } = contents.at(-1).parts[0];
    return saying(`Heard ${text ?? JSON.stringify(functionResponse?.response)}`);
  }
  return scripted('helper', respond, { tools: [aTool] });
}

export async function ours(agent, options) {
  return new RemoteA2aAgent((await host(fromAdk(new InMemoryRunner({ agent }), options))).url);
}

/** The same agent on ADK's own A2A server. */
export async function theirs(agent) {
  let app;
  const { url, port } = closing(await listen((request, response) => app(request, response)));
  const agentCard = {
    name: 'ADK',
    description: 'ADK',
    version: '1',
    protocolVersion: '0.3.0',
    url: `${url}/jsonrpc`,
    capabilities: { streaming: true },
    defaultInputModes: [],
    defaultOutputModes: [],
    skills: [],
  };
  app = await adkServer(agent, { runner: new InMemoryRunner({ agent }), port, agentCard, allowUnauthenticated: true });
  return new RemoteA2aAgent(url);
}

/** Has the same conversation with our server and with ADK's. */
export async function compare(agent, converse = (remote) => remote.send('Hi')) {
  return { our: await converse(await ours(agent)), their: await converse(await theirs(agent)) };
}

export const textsOf = ({ task }) => (task.artifacts ?? []).map((artifact) => textOf(artifact, '')).filter(Boolean);
export const partsOf = ({ task }) => (task.artifacts ?? []).flatMap(({ parts }) => parts);
export const callsOf = ({ task }) => task.status.message.parts.flatMap(({ data }) => data ?? []);
export const responseTo = ({ id, name }, response) => ({
  data: { id, name, response },
  metadata: { adk_type: 'function_response' },
});
export const workflow = (...nodes) => new Workflow({ name: 'flow', edges: [['START', ...nodes]] });
export const summaryOf = (outcome) => [stateOf(outcome), outcome.text];
export const send = async (agent, options) => (await ours(agent, options)).send('Hi');
