import { parseJson } from '../../model/json/parse.js';
import { stringifyJson } from '../../model/json/stringify.js';
import { type Fields, isObject, type JsonObject, type JsonValue } from '../../model/json.js';
import type { Part } from '../../model/task.js';
import type { SdkModules } from '../loading/modules.js';
import type { Sdk } from '../objects.js';
import type { Metadata, SdkPart } from '../types.js';

/** What a file part may have besides its content. */
export interface FileFields {
  /** The file's media type, such as `image/png`. */
  mimeType?: string;
  /** The file's name. */
  name?: string;
  /** Any JSON to attach to the part. */
  metadata?: Metadata;
}

/** The shim's functions for the parts of messages and artifacts. */
export interface PartHelpers<M extends SdkModules> {
  /** Makes a text part. */
  makeTextPart(text: string, metadata?: Metadata): SdkPart<M>;
  /** Makes a file part that refers to its file by a URI. */
  makeFilePartWithUri(file: { uri: string } & FileFields): SdkPart<M>;
  /** Makes a file part that includes its file. `data` is the bytes themselves, not base64. */
  makeFilePartWithBytes(file: { data: Uint8Array } & FileFields): SdkPart<M>;
  /** Makes a part that holds structured data. */
  makeDataPart(fields: { data: unknown; metadata?: Metadata }): SdkPart<M>;
  /** Makes a data part from JSON text or bytes. It is the inverse of `dataPartBlobBytes`. */
  makeDataPartFromBlob(blob: Uint8Array | string, options?: { extraMetadata?: Metadata }): SdkPart<M>;
  /** Whether a part holds text. */
  isTextPart(part: SdkPart<M>): boolean;
  /** Whether a part holds a file, as bytes or as a URI. */
  isFilePart(part: SdkPart<M>): boolean;
  /** Whether a part holds structured data. */
  isDataPart(part: SdkPart<M>): boolean;
  /** Returns what a part holds, as a word. */
  partKindLabel(part: SdkPart<M>): 'text' | 'file' | 'data' | 'unknown';
  /** Returns a part's text, or an empty string if it is not a text part. */
  partText(part: SdkPart<M>): string;
  /** Returns a part's metadata, or `{}` if it has none. */
  partMetadata(part: SdkPart<M>): Metadata;
  /** Replaces a part's metadata, in place. */
  setPartMetadata(part: SdkPart<M>, metadata: Metadata): void;
  /** Returns a file part's URI, if it has one. */
  filePartUri(part: SdkPart<M>): string | undefined;
  /** Returns a file part's bytes, if it includes them. */
  filePartBytes(part: SdkPart<M>): Uint8Array | undefined;
  /** Returns a file part's media type, if it has one. */
  filePartMimeType(part: SdkPart<M>): string | undefined;
  /** Returns a file part's name, if it has one. */
  filePartName(part: SdkPart<M>): string | undefined;
  /** Returns a data part's data. Data that is not an object is returned as `{ value }`, as in 0.3. */
  dataPartDict(part: SdkPart<M>): Metadata;
  /**
   * Returns a data part's data as JSON in UTF-8. Bytes that were saved under one major of the SDK can be read under the
   * other.
   */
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
