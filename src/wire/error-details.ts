import type { A2aError, ErrorCode } from '../model/errors.js';
import { isObject, type JsonObject, type JsonValue } from '../model/json.js';
import { CARRY_KEY } from './codec.js';

// 1.0 gives an error a list of typed details. JSON-RPC itself, and so 0.3, gives it one free `data` value.

export const ERROR_INFO = 'type.googleapis.com/google.rpc.ErrorInfo';
export const STRUCT = 'type.googleapis.com/google.protobuf.Struct';
export const VALUE = 'type.googleapis.com/google.protobuf.Value';
const A2A_DOMAIN = 'a2a-protocol.org';

/** The detail that names the A2A error. */
export function findErrorInfo(details: JsonObject[]): JsonObject | undefined {
  return details.find((detail) => detail['@type'] === ERROR_INFO && detail.domain === A2A_DOMAIN);
}

/** The error's details, led by the one that names it. */
export function namedDetails({ code, details }: A2aError): JsonObject[] {
  return findErrorInfo(details) ? details : [errorInfo(code), ...details];
}

export function dataToDetails(code: ErrorCode, data: unknown): JsonObject[] {
  if (data == null) return [];
  if (isDetailList(data)) return data;
  if (!isObject(data)) return [{ '@type': VALUE, value: data as JsonValue }];
  const carried = data[CARRY_KEY];
  if (isObject(carried) && isDetailList(carried.details)) return carried.details;
  // Stock 1.0 clients show the metadata of ErrorInfo, which holds only strings.
  const strings = Object.entries(data).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  const info = strings.length > 0 ? [{ ...errorInfo(code), metadata: Object.fromEntries(strings) }] : [];
  const isAllStrings = strings.length > 0 && strings.length === Object.keys(data).length;
  return isAllStrings ? info : [...info, { '@type': STRUCT, value: data as JsonObject }];
}

export function detailsToData({ code, details }: A2aError): JsonValue | undefined {
  const info = findErrorInfo(details);
  const strings = isObject(info?.metadata) ? (info.metadata as JsonObject) : {};
  const boxed = details.find(
    (detail) => (detail['@type'] === STRUCT || detail['@type'] === VALUE) && 'value' in detail,
  );
  const fields = isObject(boxed?.value) ? (boxed.value as JsonObject) : {};
  const saysItAll =
    details.every((detail) => detail === boxed || (detail === info && info.reason === code)) &&
    (!boxed || Object.keys(strings).every((key) => fields[key] === strings[key]));
  if (!saysItAll) return { ...strings, ...fields, [CARRY_KEY]: { details } };
  return boxed ? boxed.value : Object.keys(strings).length > 0 ? strings : undefined;
}

export function errorInfo(reason: ErrorCode): JsonObject {
  return { '@type': ERROR_INFO, reason, domain: A2A_DOMAIN };
}

function isDetailList(json: unknown): json is JsonObject[] {
  return Array.isArray(json) && json.every((item) => isObject(item) && typeof item['@type'] === 'string');
}
