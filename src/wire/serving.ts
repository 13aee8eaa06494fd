import type { A2aError } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import { serving03, v0_3RequestSpellings } from './v0_3/serving.js';
import { createServing10 } from './v1_0/serving.js';
import type { ProtocolVersion, ServingRules } from './version.js';
import { MODEL_VERSION } from './versions.js';

const serving10 = createServing10(MODEL_VERSION, v0_3RequestSpellings);

/** Apart from versions.ts, so that a client in a browser has none of it. */
const SERVING: Record<string, ServingRules> = { '1.0': serving10, '0.3': serving03 };

export function servingOf({ id }: ProtocolVersion): ServingRules {
  return SERVING[id] as ServingRules;
}

export function writeRpcError(error: A2aError, version: ProtocolVersion): Fields {
  return { code: error.rpcCode, message: error.message, data: servingOf(version).writeErrorData(error) };
}
