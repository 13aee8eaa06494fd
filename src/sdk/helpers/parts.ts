import { parseJson } from '../../model/json/parse.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { type Fields, isObject, type JsonObject, type JsonValue } from '../../model/json.js';
import type { Part } from '../../model/task.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk } from '../objects.js';
import type { Metadata, SdkPart } from '../types.js';

export interface FileFields {
  mimeType?: string;
  name?: string;
  metadata?: Metadata;
}

export interface PartHelpers<M extends SdkModules> {
  makeTextPart(text: string, metadata?: Metadata): SdkPart<M>;
  makeFilePartWithUri(file: { uri: string } & FileFields): SdkPart<M>;
  /** `data` is the file's own bytes, not base64. */
  makeFilePartWithBytes(file: { data: Uint8Array } & FileFields): SdkPart<M>;
  makeDataPart(fields: { data: unknown; metadata?: Metadata }): SdkPart<M>;
  /** The inverse of `dataPartBlobBytes`. */
  makeDataPartFromBlob(blob: Uint8Array | string, options?: { extraMetadata?: Metadata }): SdkPart<M>;
  isTextPart(part: SdkPart<M>): boolean;
  isFilePart(part: SdkPart<M>): boolean;
  isDataPart(part: SdkPart<M>): boolean;
  partKindLabel(part: SdkPart<M>): 'text' | 'file' | 'data' | 'unknown';
  /** Empty for a part that is not text. */
  partText(part: SdkPart<M>): string;
  partMetadata(part: SdkPart<M>): Metadata;
  setPartMetadata(part: SdkPart<M>, metadata: Metadata): void;
  filePartUri(part: SdkPart<M>): string | undefined;
  filePartBytes(part: SdkPart<M>): Uint8Array | undefined;
  filePartMimeType(part: SdkPart<M>): string | undefined;
  filePartName(part: SdkPart<M>): string | undefined;
  /** Data that is not an object comes as `{ value }`, as 0.3 has it. */
  dataPartDict(part: SdkPart<M>): Metadata;
  /** The data alone, as JSON in UTF-8, so that a blob made under one major opens under the other. */
  dataPartBlobBytes(part: SdkPart<M>): Uint8Array;
}

export function partHelpers(sdk: Sdk): PartHelpers<SdkModules> {
  const make = (part: Omit<Part, 'metadata'>, metadata?: Metadata) =>
    sdk.toObject('part', { ...part, metadata: metadata as JsonObject });
  const open = (part: Fields) => (kindOf(part) === 'unknown' ? {} : sdk.fromObject('part', part));
  const makeDataPart: PartHelpers<SdkModules>['makeDataPart'] = ({ data, metadata }) => {
    if (data === undefined) throw new TypeError('makeDataPart takes { data, metadata }, and data is missing');
    return make({ data: data as JsonValue }, metadata);
  };

  return {
    makeTextPart: (text, metadata) => make({ text }, metadata),
    makeFilePartWithUri: ({ uri, mimeType, name, metadata }) =>
      make({ url: uri, mediaType: mimeType, filename: name }, metadata),
    makeFilePartWithBytes: ({ data, mimeType, name, metadata }) =>
      make({ raw: sdk.bytes.toBase64(data), mediaType: mimeType, filename: name }, metadata),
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
      return raw === undefined ? undefined : sdk.bytes.fromBase64(raw);
    },
    filePartMimeType: (part) => open(part).mediaType,
    filePartName: (part) => open(part).filename,
    dataPartDict(part) {
      const { data = {} } = open(part);
      return isObject(data) ? data : { value: data };
    },
    dataPartBlobBytes(part) {
      const { data = {} } = open(part);
      return sdk.bytes.fromText(stringifyJson(data));
    },
  };
}

function kindOf({ kind, content }: Fields): 'text' | 'file' | 'data' | 'unknown' {
  const name = isObject(content) ? content.$case : kind;
  if (name === 'text' || name === 'data') return name;
  return name === 'file' || name === 'raw' || name === 'url' ? 'file' : 'unknown';
}
