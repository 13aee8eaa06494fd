import { OPERATION_NAMES, type Operation } from '../../model/operations.js';
import { type Codec, type Shape, SIGNATURES, type Writers } from '../codec.js';
import type { Dialect } from '../read/dialect.js';
import { responseReaders } from '../read/readers.js';
import { SHARED_ROUTES } from '../routes.js';
import type { ProtocolVersion, RestRoute } from '../version.js';

const ROUTES: readonly RestRoute[] = [
  ...SHARED_ROUTES,
  { operation: 'getExtendedAgentCard', methods: ['GET'], path: '/extendedAgentCard' },
];

/** A tenant leads the path. Without one there, a server also takes it from the query. */
function withTenantRoute(route: RestRoute): RestRoute[] {
  return [
    { ...route, query: [...(route.query ?? []), 'tenant'] },
    { ...route, path: `/{tenant}${route.path}` },
  ];
}

/** The model is 1.0's JSON, so this version writes it as it is. `otherSpellings` are what it also reads. */
export function createV1_0(otherSpellings: Omit<Dialect, 'keepUnknown'> = {}): ProtocolVersion {
  const readers = responseReaders({ ...otherSpellings, keepUnknown: keepAsField });
  const writers = writersAsIs(Object.values(SIGNATURES).map(({ request }) => request));
  const codec: Codec = { name: '1.0', isOwnSpelling: (json) => !('kind' in json), readers, writers };
  const methods = Object.fromEntries(
    OPERATION_NAMES.map((name) => [name, name.charAt(0).toUpperCase() + name.slice(1)]),
  );

  return {
    id: '1.0',
    extensionHeaders: ['a2a-extensions'],
    webhookEvents: ['task', 'message', 'statusUpdate', 'artifactUpdate'],
    jsonRpc: { codec, methods: methods as Record<Operation, string> },
    rest: { codec, routes: ROUTES.flatMap(withTenantRoute) },
    grpc: { codec },
  };
}

export function writersAsIs<Of extends Shape>(shapes: Of[]): Writers<Of> {
  const asItIs = (value: unknown) => value;
  return Object.fromEntries(shapes.map((shape) => [shape, asItIs])) as Record<Of, typeof asItIs>;
}

export function keepAsField(draft: object, key: string, value: unknown): void {
  // Assignment would let a key named `__proto__` replace the prototype.
  Object.defineProperty(draft, key, { value, enumerable: true, writable: true, configurable: true });
}
