import { type HostingHelpers, hostingHelpers } from '../node/attach.js';
import { BUFFER_CODEC } from '../node/bytes.js';
import { type CallingHelpers, callingHelpers } from './helpers/calling.js';
import { type CardHelpers, cardHelpers } from './helpers/cards.js';
import { type PartHelpers, partHelpers } from './helpers/parts.js';
import { type Constants, sdkConstants, type TaskHelpers, taskHelpers } from './helpers/tasks.js';
import type { SdkModules } from './loading/modules.js';
import { Sdk } from './objects.js';

export type { App, AppRequest, AttachOptions, HostingHelpers } from '../node/attach.js';
/** @internal */
export { INSTALL_ADVICE } from './loading/modules.js';
export type * from './public-types.js';

/** Everything in `a2a-interop/sdk`, for one copy of the SDK. */
export type Shim<M extends SdkModules> = Constants<M> &
  PartHelpers<M> &
  TaskHelpers<M> &
  CardHelpers<M> &
  CallingHelpers<M> &
  HostingHelpers<M>;

/**
 * Makes the shim's functions for one copy of the SDK. Import it from `a2a-interop/sdk/bind` if your program has several
 * copies of the SDK, or has it under an alias.
 *
 * @example
 * import * as core from '@a2a-js/sdk';
 * import * as client from '@a2a-js/sdk/client';
 * import * as server from '@a2a-js/sdk/server';
 * import { bindSdk } from 'a2a-interop/sdk/bind';
 *
 * const { makeTextPart } = bindSdk({ core, server, client });
 * console.log(makeTextPart('Hello'));
 */
export function bindSdk<M extends SdkModules>(modules: M): Shim<M> {
  const sdk = new Sdk(modules, BUFFER_CODEC);
  const shim: Shim<SdkModules> = {
    ...sdkConstants(sdk),
    ...partHelpers(sdk),
    ...taskHelpers(sdk),
    ...cardHelpers(sdk),
    ...callingHelpers(sdk),
    ...hostingHelpers(sdk),
  };
  return shim as unknown as Shim<M>;
}
