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

/** A JSON dialect. `0.3` is its JSON-RPC shape and `0.3-proto` its HTTP+JSON one. 1.0 has a single shape. */
export type DialectName = '1.0' | '0.3' | '0.3-proto';

export type CardLayout = '1.0' | '0.3' | 'hybrid';

export interface ConvertOptions {
  /** Called for each thing that has to be left out. */
  onLoss?(loss: Loss): void;
  /** In `0.3-proto`, whether file bytes are base64 twice over, as the Python and Java SDKs have them. Default false. */
  base64Twice?: boolean;
}

/** Checks JSON in a dialect and gives it as the model, which is 1.0's JSON. It throws `A2aError`, naming the field. */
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

/** Writes a value of the model in a dialect, as a fresh copy. */
export function encode<S extends Shape>(
  shape: S,
  value: Shapes[S],
  dialect: DialectName,
  options: ConvertOptions = {},
): JsonValue {
  return toPlainJson(codecOf(dialect).writers[shape](value, options) ?? null);
}

export function convert(
  shape: Shape,
  json: unknown,
  { from, to, ...options }: ConvertOptions & { from: DialectName; to: DialectName },
): JsonValue {
  return encode(shape, decode(shape, json, from, options), to, options);
}

export function writeCard(card: AgentCard, layout: CardLayout): JsonObject {
  const json =
    layout === 'hybrid'
      ? servingOf(UNSTATED_VERSION).card.served(card)
      : servingOf(requireVersion(layout)).card.pure(card);
  return toPlainJson(json) as JsonObject;
}

/** An error as a version writes it: JSON-RPC's `error` member, or the body of an HTTP+JSON answer. */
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
