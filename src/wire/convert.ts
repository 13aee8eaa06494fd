import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import { parseJson } from '../model/json/parse.js';
import { stringifyJson } from '../model/json/stringify.js';
import type { JsonObject, JsonValue } from '../model/json.js';
import type { Loss } from '../model/loss.js';
import type { FullCodec, Shape, Shapes } from './codec.js';
import { read } from './read/object.js';
import { servingOf, writeRpcError } from './serving.js';
import { requireVersion, UNSTATED_VERSION, VERSIONS } from './versions.js';

/**
 * A form of A2A's JSON. `0.3` is what 0.3 uses on JSON-RPC, and `0.3-proto` what it uses on HTTP+JSON. 1.0 has a single
 * form.
 */
export type DialectName = '1.0' | '0.3' | '0.3-proto';

/** The layout of a card's JSON. `hybrid` has the fields of both versions, for clients that state no version. */
export type CardLayout = '1.0' | '0.3' | 'hybrid';

/** The options of `convert`, `decode` and `encode`. */
export interface ConvertOptions {
  /** Called for each thing that has to be dropped, because the target dialect cannot express it. */
  onLoss?(loss: Loss): void;
  /** In `0.3-proto`, whether file bytes are encoded in base64 twice, as the Python and Java SDKs do. Default false. */
  base64Twice?: boolean;
}

/**
 * Validates JSON in a dialect, and returns it in the JSON of 1.0. Invalid input throws an `A2aError` that names the
 * field.
 *
 * @example
 * import { decode } from 'a2a-interop/wire';
 *
 * const part = decode('part', { kind: 'file', file: { uri: 'https://example.com/a.png' } }, '0.3');
 * console.log(part.url); // https://example.com/a.png
 */
export function decode<S extends Shape>(
  shape: S,
  json: unknown,
  dialect: DialectName,
  options: ConvertOptions = {},
): Shapes[S] {
  // Only the messages inside an agent's own objects may have gaps.
  const fromAgent = !shape.endsWith('Request') && shape !== 'message' && shape !== 'part';
  return read(codecOf(dialect).readers[shape], json, { ...options, fromAgent }, shape);
}

/**
 * Writes a value that is in the JSON of 1.0 in a dialect. It returns a new object.
 *
 * @example
 * import { encode } from 'a2a-interop/wire';
 *
 * console.log(encode('part', { text: 'Hello' }, '0.3')); // { kind: 'text', text: 'Hello' }
 */
export function encode<S extends Shape>(
  shape: S,
  value: Shapes[S],
  dialect: DialectName,
  options: ConvertOptions = {},
): JsonValue {
  return toPlainJson(codecOf(dialect).writers[shape](value, options) ?? null);
}

/**
 * Translates JSON from one dialect to another. It is `decode` followed by `encode`.
 *
 * @example
 * import { convert } from 'a2a-interop/wire';
 *
 * console.log(convert('part', { kind: 'text', text: 'Hello' }, { from: '0.3', to: '1.0' })); // { text: 'Hello' }
 */
export function convert(
  shape: Shape,
  json: unknown,
  { from, to, ...options }: ConvertOptions & { from: DialectName; to: DialectName },
): JsonValue {
  return encode(shape, decode(shape, json, from, options), to, options);
}

/** Writes a card as JSON for clients of 1.0, of 0.3, or of both. */
export function writeCard(card: AgentCard, layout: CardLayout): JsonObject {
  const json =
    layout === 'hybrid'
      ? servingOf(UNSTATED_VERSION).card.served(card)
      : servingOf(requireVersion(layout)).card.pure(card);
  return toPlainJson(json) as JsonObject;
}

/**
 * Writes an error as a version does: JSON-RPC's `error` member, or the body of an HTTP+JSON response. The default
 * `binding` is `JSONRPC`.
 */
export function writeError(
  error: A2aError,
  version: '1.0' | '0.3',
  binding: 'JSONRPC' | 'HTTP+JSON' = 'JSONRPC',
): JsonObject {
  const protocol = requireVersion(version);
  return toPlainJson(
    binding === 'JSONRPC' ? writeRpcError(error, protocol) : servingOf(protocol).writeRestError(error).body,
  ) as JsonObject;
}

function codecOf(dialect: DialectName): FullCodec {
  const codecs = VERSIONS.map(servingOf).flatMap(({ jsonRpc, rest }) => [jsonRpc.codec, rest.codec]);
  const codec = codecs.find(({ name }) => name === dialect);
  if (codec) return codec;
  const names = [...new Set(codecs.map(({ name }) => name))].join(', ');
  throw new A2aError('VERSION_NOT_SUPPORTED', `There is no dialect ${dialect}. The dialects are ${names}`);
}

function toPlainJson(value: unknown): JsonValue {
  return parseJson(stringifyJson(value), Infinity) as JsonValue;
}
