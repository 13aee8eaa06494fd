// biome-ignore-all lint/suspicious/noExplicitAny: these stand for classes whose signatures differ between the majors
/** Any class. The SDK's classes have different constructors in each major. */
export type AnyClass = new (...args: any[]) => any;

/** One copy of `@a2a-js/sdk`: the namespaces of its root, its `/server` and its `/client`. */
export interface SdkModules {
  core: object;
  server: {
    DefaultRequestHandler: AnyClass;
    InMemoryTaskStore: AnyClass;
    InMemoryPushNotificationStore: AnyClass;
    ServerCallContext: AnyClass;
    RequestContext: AnyClass;
  };
  client: {
    Client: AnyClass;
    ClientFactory: AnyClass;
    DefaultAgentCardResolver: AnyClass;
    JsonRpcTransportFactory: AnyClass;
    RestTransportFactory?: AnyClass;
  };
}

export const INSTALL_ADVICE =
  'a2a-interop/sdk needs @a2a-js/sdk, from 0.3.6 to any 1.x. Install it with: npm install @a2a-js/sdk';

/** Whether the copy is of 1.x, which alone exports the protocol's version. It throws for one that is not supported. */
export function isMajor1({ core, client }: SdkModules): boolean {
  const version = (core as { A2A_PROTOCOL_VERSION?: unknown }).A2A_PROTOCOL_VERSION;
  if (!client?.ClientFactory) throw new Error(`The installed SDK is too old. ${INSTALL_ADVICE}`);
  if (version !== undefined && !String(version).startsWith('1.'))
    throw new Error(`The installed SDK is too new. ${INSTALL_ADVICE}`);
  return version !== undefined;
}
