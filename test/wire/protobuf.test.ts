import { A2AService as service03 } from 'a2a-sdk-0.3/server/grpc';
import * as sdk1 from 'a2a-sdk-1';
import { A2AService as service10 } from 'a2a-sdk-1/server/grpc';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { OPERATION_NAMES } from '../../src/model/operations.ts';
import { methodOf } from '../../src/node/grpc/methods.ts';
import { SIGNATURES } from '../../src/wire/codec.ts';
import { readRequest, readResponse, writeRequest, writeResponse } from '../../src/wire/operations.ts';
import { servingOf } from '../../src/wire/serving.ts';
import { requireVersion } from '../../src/wire/versions.ts';
import { SEEDED, shapes10 } from '../support/arbitraries.ts';
import { everyScheme } from '../support/cards.ts';

const shapes = {
  ...shapes10,
  card: fc.constant(everyScheme),
  cardRequest: fc.constant({}),
  empty: fc.constant(undefined),
};
const SIDES = [
  { side: 'request', shapeOf: 'request', write: writeRequest, read: readRequest },
  { side: 'response', shapeOf: 'response', write: writeResponse, read: readResponse },
];

/** What protobuf cannot tell from absent, and what it writes another way. */
function normal(value, isUsers = false) {
  if (typeof value === 'bigint') return Number(value);
  if (Array.isArray(value)) return value.map((item) => normal(item, isUsers));
  if (typeof value !== 'object' || value === null) return value;
  const isDefault = ([key, item]) =>
    !isUsers && !['text', 'raw', 'data'].includes(key) && (item === '' || item === false);
  return Object.fromEntries(
    Object.entries(value)
      .filter((entry) => !isDefault(entry))
      .map(([key, item]) => [key, normal(item, isUsers || key === 'data' || key === 'metadata')]),
  );
}

describe.each([
  ['1.0', service10],
  ['0.3', service03],
])('the messages of %s', (id, stockService) => {
  const version = requireVersion(id);
  const cases = OPERATION_NAMES.flatMap((operation) => SIDES.map((side) => ({ operation, ...side })));

  test.each(cases)(
    "of $operation's $side come back whole, from our bytes and from the stock SDK's",
    ({ operation, side, shapeOf, write, read }) => {
      const method = methodOf(version, operation);
      const stock = Object.values(stockService).find(({ path }) => path === method.path);
      expect(Boolean(stock)).toBe(id === '1.0' || operation !== 'listTasks');
      const decode = (bytes) =>
        read(servingOf(version).grpc.codec, operation, method.proto.decode(method[side], bytes, 128), {
          fromAgent: true,
        });

      fc.assert(
        fc.property(shapes[SIGNATURES[operation][shapeOf]], (value) => {
          const bytes = method.proto.encode(method[side], write(servingOf(version).grpc.codec, operation, value, {}));
          const expected =
            id === '0.3' && operation === 'listTasks' && side === 'response' ? { ...value, pageSize: 0 } : value;
          expect(normal(decode(bytes))).toEqual(normal(expected));
          // The stock code drops a key named `__proto__`, and in 0.3 it lacks the added fields.
          const text = JSON.stringify(normal(value)) ?? '';
          const isBeyondStock =
            /__proto__|"data":null/.test(text) ||
            (id === '0.3' && /"metadata"|filename|mediaType|"data":[^{]|deviceCode/.test(text));
          if (stock && !isBeyondStock)
            expect(normal(decode(stock[`${side}Serialize`](stock[`${side}Deserialize`](bytes))))).toEqual(
              normal(value),
            );
        }),
        SEEDED,
      );
    },
  );
});

test('each field has the number that the stock SDK gives its name', () => {
  const { proto, response } = methodOf(requireVersion('1.0'), 'sendStreamingMessage');
  fc.assert(
    fc.property(shapes10.event, (event) => {
      fc.pre(!/__proto__|"data":null/.test(JSON.stringify(normal(event))));
      const asStock = (object) => sdk1.StreamResponse.toJSON(object);
      expect(asStock(service10.sendStreamingMessage.responseDeserialize(proto.encode(response, event)))).toEqual(
        asStock(sdk1.StreamResponse.fromJSON(normal(event))),
      );
    }),
    SEEDED,
  );
  const card = methodOf(requireVersion('1.0'), 'getExtendedAgentCard');
  expect(
    sdk1.AgentCard.toJSON(
      service10.getExtendedAgentCard.responseDeserialize(card.proto.encode(card.response, everyScheme)),
    ),
  ).toEqual(everyScheme);
});

test('any bytes give a value or a typed error', () => {
  const { proto, request } = methodOf(requireVersion('1.0'), 'sendMessage');
  const damaged = fc
    .tuple(shapes10.sendMessageRequest, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 }))
    .map(([value, changes]) => {
      const bytes = Buffer.from(proto.encode(request, value));
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      return bytes;
    });
  fc.assert(
    fc.property(fc.oneof(damaged, fc.uint8Array().map(Buffer.from)), (bytes) => {
      try {
        return (
          readRequest(servingOf(requireVersion('1.0')).grpc.codec, 'sendMessage', proto.decode(request, bytes, 128), {})
            .message !== undefined
        );
      } catch (error) {
        return error.name === 'A2aError';
      }
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});
