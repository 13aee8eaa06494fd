// The types that the shim's signatures use. Those with no `Sdk` in their name and no parameter are the model's.
export type { Authenticate, AuthenticationRequest, AuthenticationResult } from '../model/caller.js';
export type { TaskIds } from '../model/events.js';
export type * from '../model/index.js';
export type { Logger, LogLevel, LogMethod } from '../model/log.js';
export type { ServerOptions } from '../server/index.js';
export type {
  CallingHelpers,
  ClientSettings,
  NormalizedItem,
  ReadStreamItem,
  StreamItemValues,
} from './helpers/calling.js';
export type { CardFields, CardHelpers } from './helpers/cards.js';
export type { FileFields, PartHelpers } from './helpers/parts.js';
export type { Constants, StateName, TaskHelpers, WithMetadata } from './helpers/tasks.js';
export type { SdkAgentOptions, SdkUser } from './hosting/agent.js';
export type { AnyClass, SdkModules } from './loading/modules.js';
export type { StreamItemKind } from './objects.js';
export type * from './types.js';
