const { ClientFactory } = require('@a2a-js/sdk/client');
const shim = require('a2a-interop/sdk');
const { RemoteA2aAgent } = require('a2a-interop');

async function main(url) {
  const methods = [];
  // Its transports are the program's own. A shim on the SDK's ES modules would not know them, and leave them as they are.
  const factory = shim.rebindClientFactoryFetch(new ClientFactory(), (input, init) => {
    methods.push(init?.method ?? 'GET');
    return fetch(input, init);
  });
  const client = await factory.createFromUrl(url);
  const normalize = shim.makeStreamNormalizer();
  let task;
  for await (const item of shim.sendMessage(
    client,
    shim.makeMessage({ role: 'user', parts: [shim.makeTextPart('hi')] }),
  ))
    ({ task } = normalize(item));
  return {
    isV1: shim.IS_A2A_V1,
    isOwnFactory: factory instanceof ClientFactory,
    methods,
    isCompleted: shim.taskState(task) === shim.TS_COMPLETED,
    published: shim.readPublishedEvent(shim.IS_A2A_V1 ? { kind: 'task', data: task } : task).kind,
    throughShim: shim.partText(task.artifacts[0].parts[0]),
    throughRoot: (await new RemoteA2aAgent(url).send('hello')).text,
  };
}

main(process.argv[2]).then((result) => console.log(JSON.stringify(result)));
