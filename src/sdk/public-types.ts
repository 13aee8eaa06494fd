// The types that the shim's signatures use.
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
