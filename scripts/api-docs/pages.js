/**
 * The pages of the API reference. A name is described on the first page that exports it.
 * `entries` are keys of package.json's `exports`. `main` comes first on the page, and its functions need an example.
 */
export const PAGES = [
  {
    name: 'model',
    title: 'Shared types',
    about:
      "A2A's objects in the JSON of version 1.0, errors, and interceptors. Every API here uses them, whichever version the other side speaks.",
    entries: [],
    files: ['dist/model/index.d.ts'],
    main: 'Message Part Task TaskState Artifact StreamResponse AgentCard textOf A2aError Interceptor',
  },
  {
    name: 'server',
    title: 'Hosting an agent',
    about: 'Write an agent once, and serve it to clients of both protocol versions.',
    entries: ['./server'],
    main: `toA2a Agent RunContext HostOptions HostedAgent ListenOptions working artifact inputRequired reply all
      apiKeyAuth jwtAuth fromAiSdk toAiSdkTool fromAdk`,
  },
  {
    name: 'client',
    title: 'Calling an agent',
    about: 'Call an agent of either protocol version, as a conversation or one operation at a time.',
    entries: ['./client'],
    main: 'RemoteA2aAgent RemoteAgentOptions SendOptions Outcome connect Connection',
  },
  {
    name: 'gateway',
    title: 'The gateway and the SQL stores',
    about: "The package's root needs Node or Bun. It exports these names, and everything in `/server` and `/client`.",
    entries: ['.'],
    main: 'gateway GatewayOptions RunningGateway GatewayAgent sqliteStore postgresStore',
  },
  {
    name: 'testing',
    title: 'Testing an agent',
    about: 'Call an agent in a unit test, without opening a port.',
    entries: ['./testing'],
    main: 'testAgent TestAgent TestAgentOptions',
  },
  {
    name: 'signatures',
    title: 'Checking signed cards in a browser',
    about: "Adds the code that verifies an agent card's signature to a browser bundle.",
    entries: ['./signatures'],
    main: 'withVerifier',
  },
  {
    name: 'wire',
    title: 'Converting JSON',
    about: 'Read, write and convert the JSON of either protocol version, without any network calls.',
    entries: ['./wire'],
    main: 'convert decode encode readCard parseWebhook',
  },
  {
    name: 'sdk',
    title: 'The shim for @a2a-js/sdk',
    about:
      "Functions that work the same under 0.3 and 1.x of the official SDK. In signatures, `M` stands for the SDK's modules, so `SdkPart<M>` is the installed SDK's own `Part`. `/sdk/bind` exports `bindSdk` and the types.",
    entries: ['./sdk', './sdk/bind'],
    main: 'attachA2aRoutesToApp buildAgentCard makeMessage makeClientConfig sendMessage makeStreamNormalizer bindSdk',
  },
];
