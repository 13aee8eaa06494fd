import { RemoteA2aAgent } from '../../src/index.ts';
import { stockClient } from '../peers/index.js';
import { collect, http, message10, rpcBody, V1 } from './http.ts';

// How clients make an answer of what they get. These are the tests' own, so they cannot share a fault with the product.

const textIn = (holder) => (holder?.parts ?? []).map(({ text = '' }) => text).join('');
const textOfTask = ({ artifacts = [] }) => artifacts.map(textIn).join('');

export function readResult({ task, message }) {
  if (message) return textIn(message);
  if (task.status.state !== 'TASK_STATE_COMPLETED') throw new Error(`The task is ${task.status.state}`);
  return textOfTask(task);
}

/** As the strictest SDK does: it stops at a Message or the final status, and throws on what the spec forbids. */
export function readStrictly(events, version = '1.0') {
  // Only 1.0 demands that the Task comes first.
  const lacksTask = version === '0.3' && !events[0].task && !events[0].message;
  const [first, ...rest] = lacksTask ? [{ task: { status: {} } }, ...events] : events;
  if (first.message) return textIn(first.message);
  const texts = new Map((first.task.artifacts ?? []).map((artifact) => [artifact.artifactId, textIn(artifact)]));
  let { state } = first.task.status;
  for (const { artifactUpdate: update, statusUpdate } of rest) {
    if (state === 'TASK_STATE_COMPLETED') break;
    if (statusUpdate) state = statusUpdate.status.state;
    else if (!update) throw new Error('A Task or a Message came in the middle');
    else if (update.append && !texts.has(update.artifact.artifactId)) throw new Error('A first chunk appends');
    else
      texts.set(
        update.artifact.artifactId,
        (update.append ? texts.get(update.artifact.artifactId) : '') + textIn(update.artifact),
      );
  }
  if (state !== 'TASK_STATE_COMPLETED') throw new Error(`The task is ${state}`);
  return [...texts.values()].join('');
}

/** As ADK does: only a chunk with `lastChunk` counts. */
export function readLastChunks(events) {
  const textOf = ({ task, message, artifactUpdate }) =>
    task ? textOfTask(task) : textIn(message ?? (artifactUpdate?.lastChunk ? artifactUpdate.artifact : undefined));
  return events.map(textOf).join('');
}

/** As Agent Framework does: all text counts, whatever `append` says. */
export function readAllJoined(events) {
  const textOf = ({ task, message, artifactUpdate, statusUpdate }) =>
    task ? textOfTask(task) : textIn(message ?? artifactUpdate?.artifact ?? statusUpdate.status.message);
  return events.map(textOf).join('');
}

export async function streamAs(url, { message = message10(), headers }) {
  const answer = await http(url, {
    body: rpcBody('SendStreamingMessage', { message }),
    headers: { ...V1, ...headers },
  });
  return answer.events.map(({ result, error }) => {
    if (error) throw new Error(error.message);
    return result;
  });
}

export const ADK = { message: message10('', { parts: [{ text: 'hi', metadata: { is_user_input: true } }] }) };
export const AGENT_FRAMEWORK = { headers: { 'user-agent': 'agent-framework-python/1.0.0' } };

/** Every way to ask an agent, directly or through the gateway before it, and get the text of its answer. */
export async function readersOf(agentUrl, gatewayUrl) {
  const hi = { parts: [{ text: 'hi' }] };
  const remote = new RemoteA2aAgent(agentUrl);
  const readers = {
    'RemoteA2aAgent.send': async () => (await remote.send('hi')).text,
    'RemoteA2aAgent.stream': async () => readResult((await collect(remote.stream('hi'))).at(-1)),
    ADK: async () => readLastChunks(await streamAs(gatewayUrl, ADK)),
    'Agent Framework': async () => readAllJoined(await streamAs(gatewayUrl, AGENT_FRAMEWORK)),
  };
  for (const version of ['0.3', '1.0']) {
    const client = await stockClient(gatewayUrl, { version, binding: 'JSONRPC' });
    readers[`SDK ${version}, send`] = async () => readResult(await client.send(hi));
    readers[`SDK ${version}, stream`] = async () => readStrictly(await collect(client.stream(hi)), version);
  }
  return readers;
}
