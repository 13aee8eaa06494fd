import { agentWith } from './agent.js';

/** What a send and a stream give. */
export async function ask({ RemoteA2aAgent }, url, options) {
  const agent = new RemoteA2aAgent(url, options);
  const { text } = await agent.send('héllo 世界');
  let streamed = '';
  for await (const { update } of agent.stream('chunks 3'))
    streamed += update?.artifactUpdate?.artifact.parts[0].text ?? '';
  return { text, streamed };
}

export const hosted = (server, options) => server.toA2a(agentWith(server), options);

/** Prints `result`, and closes the servers when the test ends the input. */
export function report(result, ...servers) {
  console.log(JSON.stringify(result));
  process.stdin.resume().on('end', async () => {
    for (const server of servers) await server.close();
  });
}
