import type { AgentCard } from '../../model/card.js';
import type { Fields } from '../../model/json.js';
import { OPERATION_NAMES, type Operation } from '../../model/operations.js';
import type { Codec, Shape, Writers } from '../codec.js';
import type { Dialect } from '../read/dialect.js';
import { createReaders } from '../read/readers.js';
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
  const readers = createReaders({ ...otherSpellings, keepUnknown: keepAsField });
  const asItIs = Object.fromEntries(Object.keys(readers).map((shape) => [shape, (value: unknown) => value]));
  const writers: Writers = {
    ...(asItIs as Record<Shape, (value: unknown) => unknown>),
    card: writeCard10,
    empty: () => ({}),
  };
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
    card: { served: writeCard10, pure: writeCard10 },
  };
}

function keepAsField(draft: object, key: string, value: unknown): void {
  // Assignment would let a key named `__proto__` replace the prototype.
  Object.defineProperty(draft, key, { value, enumerable: true, writable: true, configurable: true });
}

function writeCard10(card: AgentCard): Fields {
  const { stateTransitionHistory: _, ...capabilities } = card.capabilities;
  return { ...card, capabilities };
}
