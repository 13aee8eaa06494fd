import { type CallingHelpers, callingHelpers } from './calling.js';
import { type CardHelpers, cardHelpers } from './cards.js';
import { type HostingHelpers, hostingHelpers } from './hosting.js';
import type { SdkModules } from './modules.js';
import { Sdk } from './objects.js';
import { type PartHelpers, partHelpers } from './parts.js';
import { type Constants, constants, type TaskHelpers, taskHelpers } from './tasks.js';

export type { SdkModules };

/** Everything in `a2a-interop/sdk`, for one copy of the SDK. */
export type Shim<M extends SdkModules> = Constants<M> &
  PartHelpers<M> &
  TaskHelpers<M> &
  CardHelpers<M> &
  CallingHelpers<M> &
  HostingHelpers<M>;

/** For a program that holds more than one copy of the SDK, or holds it under another name. */
export function bindSdk<M extends SdkModules>(modules: M): Shim<M> {
  const sdk = new Sdk(modules);
  const shim: Shim<SdkModules> = {
    ...constants(sdk),
    ...partHelpers(sdk),
    ...taskHelpers(sdk),
    ...cardHelpers(sdk),
    ...callingHelpers(sdk),
    ...hostingHelpers(sdk),
  };
  return shim as unknown as Shim<M>;
}
