import type { Operation } from '../model/operations.js';

/**
 * A field's number and type. A type is a scalar, an enum, a message, or `Struct`, `Value` or `Timestamp`.
 * `T[]` is repeated, `map<T>` has string keys, and `T?` is present even when it has its default value.
 */
export type ProtoField = readonly [number: number, type: string];

/** Messages by name, each with its fields by their JSON names. */
export type ProtoMessages = Record<string, Record<string, ProtoField>>;

export interface ProtoSchema {
  messages: ProtoMessages;
  /** Each enum's names, in the order of their numbers. */
  enums: Record<string, readonly string[]>;
}

export interface GrpcService extends ProtoSchema {
  name: string;
  methods: Record<Operation, readonly [name: string, request: string, response: string]>;
}

/** Fields that are numbered from 1 in the order given. */
export function inOrder(types: Record<string, string>): Record<string, ProtoField> {
  return Object.fromEntries(Object.entries(types).map(([name, type], index) => [name, [index + 1, type]]));
}
