import { type Fields, isObject, type JsonObject, type JsonValue } from '../model/json.js';
import type { Part as ModelPart } from '../model/task.js';
import { parseJson, stringifyJson } from '../wire/json.js';
import type { SdkModules } from './modules.js';
import { fromObject, type Sdk, toBase64 } from './objects.js';
import type { Metadata, Part } from './types.js';

interface FileFields {
  mimeType?: string;
  name?: string;
  metadata?: Metadata;
}

export interface PartHelpers<M extends SdkModules> {
  makeTextPart(text: string, metadata?: Metadata): Part<M>;
  makeFilePartWithUri(file: { uri: string } & FileFields): Part<M>;
  /** `data` is the file's own bytes, not base64. */
  makeFilePartWithBytes(file: { data: Uint8Array } & FileFields): Part<M>;
  makeDataPart(fields: { data: unknown; metadata?: Metadata }): Part<M>;
  /** The inverse of `dataPartBlobBytes`. */
  makeDataPartFromBlob(blob: Uint8Array | string, options?: { extraMetadata?: Metadata }): Part<M>;
  isTextPart(part: Part<M>): boolean;
  isFilePart(part: Part<M>): boolean;
  isDataPart(part: Part<M>): boolean;
  partKindLabel(part: Part<M>): 'text' | 'file' | 'data' | 'unknown';
  /** Empty for a part that is not text. */
  partText(part: Part<M>): string;
  partMetadata(part: Part<M>): Metadata;
  setPartMetadata(part: Part<M>, metadata: Metadata): void;
  filePartUri(part: Part<M>): string | undefined;
  filePartBytes(part: Part<M>): Uint8Array | undefined;
  filePartMimeType(part: Part<M>): string | undefined;
  filePartName(part: Part<M>): string | undefined;
  /** Data that is not an object comes as `{ value }`, as 0.3 has it. */
  dataPartDict(part: Part<M>): Metadata;
  /** The data alone, as JSON in UTF-8, so that a blob made under one major opens under the other. */
  dataPartBlobBytes(part: Part<M>): Uint8Array;
}

export function partHelpers(sdk: Sdk): PartHelpers<SdkModules> {
  const make = (part: Omit<ModelPart, 'metadata'>, metadata?: Metadata) =>
    sdk.toObject('part', { ...part, metadata: metadata as JsonObject });
  const open = (part: Fields) => (kindOf(part) === 'unknown' ? {} : fromObject('part', part));
  const makeDataPart: PartHelpers<SdkModules>['makeDataPart'] = ({ data, metadata }) => {
    if (data === undefined) throw new TypeError('makeDataPart takes { data, metadata }, and data is missing');
    return make({ data: data as JsonValue }, metadata);
  };

  return {
    makeTextPart: (text, metadata) => make({ text }, metadata),
    makeFilePartWithUri: ({ uri, mimeType, name, metadata }) =>
      make({ url: uri, mediaType: mimeType, filename: name }, metadata),
    makeFilePartWithBytes: ({ data, mimeType, name, metadata }) =>
      make({ raw: toBase64(data), mediaType: mimeType, filename: name }, metadata),
    makeDataPart,
    makeDataPartFromBlob: (blob, { extraMetadata } = {}) =>
      makeDataPart({ data: parseJson(blob), metadata: extraMetadata }),
    isTextPart: (part) => kindOf(part) === 'text',
    isFilePart: (part) => kindOf(part) === 'file',
    isDataPart: (part) => kindOf(part) === 'data',
    partKindLabel: kindOf,
    partText: (part) => (kindOf(part) === 'text' ? (open(part).text ?? '') : ''),
    partMetadata: (part) => open(part).metadata ?? {},
    setPartMetadata(part, metadata) {
      // Under 0.3, the metadata also carries what that version has no field for.
      const { metadata: _, ...rest } = open(part);
      part.metadata = sdk.isV1 || kindOf(part) === 'file' ? metadata : make(rest, metadata).metadata;
    },
    filePartUri: (part) => open(part).url,
    filePartBytes(part) {
      const { raw } = open(part);
      return raw === undefined ? undefined : Buffer.from(raw, 'base64');
    },
    filePartMimeType: (part) => open(part).mediaType,
    filePartName: (part) => open(part).filename,
    dataPartDict(part) {
      const { data = {} } = open(part);
      return isObject(data) ? data : { value: data };
    },
    dataPartBlobBytes(part) {
      const { data = {} } = open(part);
      return Buffer.from(stringifyJson(data));
    },
  };
}

function kindOf({ kind, content }: Fields): 'text' | 'file' | 'data' | 'unknown' {
  const name = isObject(content) ? content.$case : kind;
  if (name === 'text' || name === 'data') return name;
  return name === 'file' || name === 'raw' || name === 'url' ? 'file' : 'unknown';
}
