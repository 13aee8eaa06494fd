import { fieldOf, isUserObject, mergeFields, onlyFieldOf } from '../../model/json/fields.js';
import { RawJson } from '../../model/json/raw.js';
import type { Fields, JsonObject, JsonValue } from '../../model/json.js';
import type { Loss } from '../../model/loss.js';
import type { Part } from '../../model/task.js';
import { isBase64 } from '../base64.js';
import type { Translation } from '../codec.js';
import { at, FieldError, object, type Spelling, setOnce, shouldKeep } from '../read/object.js';
import { base64, nonEmpty, text } from '../read/scalars.js';
import { carry, keep, keepNested, removeMetadata, takeCarried, withKept } from './carry.js';

/**
 * 0.3 data must be an object. The official SDKs box any other value as `{ value }` and set this in the metadata.
 * https://github.com/a2aproject/a2a-js/blob/v1.0.1/src/compat/v0_3/translate/parts.ts#L156-L163
 */
const BOXED = 'data_part_compat';

const readFile = object<Pick<Part, 'raw' | 'url' | 'filename' | 'mediaType'>>(
  { raw: base64, url: text, filename: nonEmpty, mediaType: nonEmpty },
  keep,
  {
    aliases: {
      bytes: 'raw',
      fileWithBytes: 'raw',
      uri: 'url',
      fileWithUri: 'url',
      name: 'filename',
      mimeType: 'mediaType',
    },
  },
);

/** `dialect` is the dialect being read. It settles what a part with no `kind` means. */
export function partSpelling(dialect: SourceDialect): Spelling<Part> {
  return {
    consumes: ['kind', 'file'],
    finish(part, source, translation) {
      const { kind, file } = source;
      if (file != null) flattenFile(part, file, dialect === 'proto', translation);
      if (kind != null) checkKind(part, kind, source, translation);
      else if (dialect === 'proto') unnestData(part);
      if (part.metadata !== undefined && (dialect !== 'other' || kind != null)) restore(part);
    },
  };
}

/** The JSON-RPC shape of 0.3, its ProtoJSON shape, or another version that also takes 0.3's spellings. */
export type SourceDialect = 'json' | 'proto' | 'other';

function flattenFile(part: Part, json: unknown, isProto: boolean, translation: Translation): void {
  const file = at('file', readFile, json, translation);
  if (file.raw !== undefined && (part.raw ?? part.url) !== undefined)
    throw new FieldError('repeats the content', 'file');
  if (isProto && file.raw && (translation.base64Twice || translation.isEncodingAssumed)) {
    const inner = innerBase64(file.raw);
    if (inner && translation.base64Twice) file.raw = inner;
    else if (inner) translation.onLoss?.('file-encoding');
  }
  for (const name of ['raw', 'url', 'filename', 'mediaType'] as const) setOnce(part, name, file[name], 'file');
  keepNested(part, 'file', file);
}

/** What is not base64 text cannot have been encoded twice, whatever the peer is taken for. */
function innerBase64(raw: string): string | undefined {
  const inner = atob(raw);
  return isBase64(inner) ? inner : undefined;
}

export function hasAmbiguousFile(json: unknown): boolean {
  if (typeof json !== 'object' || json === null) return false;
  const { fileWithBytes, file_with_bytes: raw = fileWithBytes } = json as Fields;
  // Bytes in another spelling of base64 are not looked into.
  if (typeof raw === 'string' || raw instanceof RawJson)
    return !isBase64(String(raw)) || Boolean(innerBase64(String(raw)));
  return Object.values(json).some(hasAmbiguousFile);
}

function checkKind(part: Part, kind: unknown, source: Fields, translation: Translation): void {
  const isFile = part.raw !== undefined || part.url !== undefined;
  const found = part.text !== undefined ? 'text' : isFile ? 'file' : part.data !== undefined ? 'data' : undefined;
  if (kind === found || (kind === 'data' && source.data !== undefined)) return;
  if (kind === 'file' && isFile) return;
  if (kind === 'text' || kind === 'data') throw new FieldError('is required', kind);
  if (kind === 'file') throw new FieldError('must hold bytes or a uri', 'file');
  if (!translation.fromAgent || !shouldKeep('unknown-field', translation))
    throw new FieldError('must be text, file or data', 'kind');
  keep(part, 'kind', kind);
}

/** The proto nests data once more. Data that is not so nested is in 1.0's spelling. */
function unnestData(part: Part): void {
  const inner = onlyFieldOf(part.data, 'data');
  if (isUserObject(inner)) part.data = inner;
}

/** What is in the box, if the part is one. */
function boxedIn({ data, metadata }: Part): unknown {
  return data !== undefined && fieldOf(metadata, BOXED) === true ? onlyFieldOf(data, 'value') : undefined;
}

function restore(part: Part): void {
  const boxed = boxedIn(part);
  if (boxed !== undefined) {
    part.data = boxed as JsonValue;
    removeMetadata(part, BOXED);
  }
  const { filename, mediaType, [BOXED]: ownFlag } = takeCarried(part) ?? {};
  if (typeof filename === 'string') part.filename ??= filename;
  if (typeof mediaType === 'string') part.mediaType ??= mediaType;
  if (ownFlag !== undefined) part.metadata = mergeFields(part.metadata, { [BOXED]: ownFlag });
}

/** The metadata of a text or data part, carrying the fields that 0.3 gives to files alone. */
function inlineMetadata({ metadata, filename, mediaType }: Part): JsonObject | undefined {
  return filename === undefined && mediaType === undefined ? metadata : carry(metadata, { filename, mediaType });
}

function dataAndMetadata(part: Part): { data: JsonValue | undefined; metadata: JsonObject | undefined } {
  if (isUserObject(part.data) && boxedIn(part) === undefined)
    return { data: part.data, metadata: inlineMetadata(part) };
  const { metadata, filename, mediaType } = part;
  const carried = carry(metadata, { filename, mediaType, [BOXED]: fieldOf(metadata, BOXED) });
  return { data: { value: part.data ?? null }, metadata: mergeFields(carried, { [BOXED]: true }) };
}

export function writeJsonPart(part: Part, translation: Translation): Fields {
  const { text, raw, url, metadata } = part;
  let json: Fields = { metadata };
  if (text !== undefined) {
    json = { kind: 'text', text, metadata: inlineMetadata(part) };
  } else if (raw !== undefined || url !== undefined) {
    json = { kind: 'file', file: { name: part.filename, mimeType: part.mediaType, bytes: raw, uri: url }, metadata };
  } else if (part.data !== undefined) {
    json = { kind: 'data', ...dataAndMetadata(part) };
  }
  return withKept(json, part, translation);
}

/** `metadata` and `name` are not in the published proto. Some SDKs added them, and most others skip them. */
export function writeProtoPart(part: Part, translation: Translation): Fields {
  const { text, raw, url, metadata } = part;
  let json: Fields = { metadata };
  if (text !== undefined) {
    json = { text, metadata: inlineMetadata(part) };
  } else if (raw !== undefined || url !== undefined) {
    const fileWithBytes = raw !== undefined && translation.base64Twice ? btoa(raw) : raw;
    if (raw && translation.isEncodingAssumed) translation.onLoss?.('file-encoding');
    const name = dropForBareParts(part.filename, 'file-name', translation);
    json = { file: { name, mimeType: part.mediaType, fileWithBytes, fileWithUri: url }, metadata };
  } else if (part.data !== undefined) {
    const { data, metadata } = dataAndMetadata(part);
    json = { data: { data }, metadata };
  }
  json.metadata = dropForBareParts(json.metadata, 'part-metadata', translation);
  return withKept(json, part, translation);
}

function dropForBareParts<T>(value: T | undefined, loss: Loss, translation: Translation): T | undefined {
  if (value === undefined || !translation.hasBareParts) return value;
  translation.onLoss?.(loss);
  return undefined;
}
