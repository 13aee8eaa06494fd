import { camelCase, objectsIn } from '../model/fields.js';
import type { Fields } from '../model/json.js';
import { isObject } from '../model/json.js';
import type { ClientForm } from './peer.js';

/**
 * fasta2a 2, as a client. It has the method names, roles and states of 0.3, with the parts and the wrapped results of
 * 1.0. A hand-written 0.3 client can look the same, so what fasta2a reads goes beside the 0.3 answer, not in its place.
 * https://github.com/pydantic/fasta2a/blob/main/fasta2a/client.py
 * https://github.com/pydantic/fasta2a/blob/main/fasta2a/schema.py
 */
export const fasta2aClient: ClientForm = {
  isSenderOf({ path, envelope, isSend, message, statedVersion }) {
    if (path !== '/' || statedVersion !== undefined) return false;
    if (!isSend) return envelope.method === 'tasks/get' && envelope.id === null;
    return message !== undefined && message.kind === undefined && objectsIn(message.parts).every(hasNoKind);
  },
  extend(result, method) {
    if (method === 'tasks/get') return withFlatFiles(result);
    if (typeof result.kind !== 'string') return result;
    return { ...result, [camelCase(result.kind.replace('-', '_'))]: withFlatFiles(result) };
  },
};

function hasNoKind({ kind, type }: Fields): boolean {
  return kind === undefined && type === undefined;
}

/** The fields that lead from a result to its parts. */
const PART_HOLDERS = ['artifacts', 'artifact', 'history', 'status', 'message', 'parts'];

/** With each file's fields on its part too, under their names in 1.0. */
function withFlatFiles(json: Fields): Fields {
  const { kind, file } = json;
  if (kind === 'file' && isObject(file))
    return { ...json, raw: file.bytes, url: file.uri, filename: file.name, mediaType: file.mimeType };
  const copy = { ...json };
  for (const name of PART_HOLDERS) {
    const held = json[name];
    if (Array.isArray(held)) copy[name] = objectsIn(held).map(withFlatFiles);
    else if (isObject(held)) copy[name] = withFlatFiles(held);
  }
  return copy;
}
