import { StreamResponse } from 'a2a-sdk-1';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringifyInPieces } from '../../src/model/json/stringify.ts';
import { toNodeBody } from '../../src/node/http/body.ts';
import { convert, parseJson, readError, stringifyJson, writeError } from '../../src/wire/index.ts';
import { json, metadata, SEEDED, shapes03, shapes10 } from '../support/arbitraries.ts';

const through = (shape, value, ...dialects) =>
  dialects.slice(1).reduce((held, to, index) => convert(shape, held, { from: dialects[index], to }), value);

describe.each(['0.3', '0.3-proto'])('1.0 to %s and back', (dialect) => {
  test.each(Object.keys(shapes10))('loses nothing of a %s', (shape) => {
    fc.assert(
      fc.property(shapes10[shape], (value) => void expect(through(shape, value, '1.0', dialect, '1.0')).toEqual(value)),
      SEEDED,
    );
  });
});

describe.each([[['1.0']], [['0.3-proto', '1.0', '0.3-proto']]])('0.3 through %j and back', (dialects) => {
  test.each(Object.keys(shapes03))('loses nothing of a %s', (shape) => {
    fc.assert(
      fc.property(
        shapes03[shape],
        (value) => void expect(through(shape, value, '0.3', ...dialects, '0.3')).toEqual(value),
      ),
      SEEDED,
    );
  });
});

test("the 1.0 that comes of 0.3 has no field that the stock SDK's own codec drops", () => {
  const keys = (value) =>
    Array.isArray(value)
      ? value.flatMap(keys)
      : typeof value === 'object'
        ? Object.entries(value).flatMap(([key, item]) =>
            item === false || item === '' || item === 'TASK_STATE_UNSPECIFIED'
              ? []
              : [key, ...(key === 'metadata' || key === 'data' ? [] : keys(item))],
          )
        : [];
  fc.assert(
    fc.property(shapes03.event, (event) => {
      const converted = through('event', event, '0.3', '1.0');
      expect(keys(StreamResponse.toJSON(StreamResponse.fromJSON(converted))).sort()).toEqual(keys(converted).sort());
    }),
    SEEDED,
  );
});

describe.each(['JSONRPC', 'HTTP+JSON'])('an error over %s', (binding) => {
  const code = fc.oneof(
    fc.integer({ min: -32009, max: -32001 }),
    fc.constantFrom(-32700, -32600, -32601, -32602, -32603, -32000, -32050, 4001),
  );

  test('keeps its code and data from 0.3 to 1.0 and back', () => {
    const error = fc.record(
      { code, message: fc.string({ minLength: 1 }), data: json.filter((data) => data !== null && data.length !== 0) },
      { requiredKeys: ['code', 'message'], noNullPrototype: true },
    );
    fc.assert(
      fc.property(
        error,
        (given) =>
          void expect(writeError(readError(writeError(readError(given), '1.0', binding)), '0.3')).toEqual(given),
      ),
      SEEDED,
    );
  });

  test('keeps its details from 1.0 to 0.3 and back', () => {
    const details = fc.array(
      metadata.map((fields) => ({ ...fields, '@type': 'example.com/Detail' })),
      { maxLength: 2 },
    );
    fc.assert(
      fc.property(details, fc.boolean(), (more, hasMetadata) => {
        const info = {
          '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
          reason: 'TASK_NOT_FOUND',
          domain: 'a2a-protocol.org',
          ...(hasMetadata && { metadata: { a: 'b' } }),
        };
        const given = { code: -32001, message: 'Gone', data: [info, ...more] };
        expect(writeError(readError(writeError(readError(given), '0.3', binding)), '1.0')).toEqual(given);
      }),
      SEEDED,
    );
  });
});

test('JSON keeps every value, big integers and long strings included', () => {
  const run = 'QUJD'.repeat(10_000);
  const unit = fc.constantFrom(
    '',
    'QU"D',
    '"',
    'QU\nD',
    'QU\\D',
    'QUJ ',
    'QQ==',
    'Q Q=',
    'QQ\n=',
    'QQ= ',
    'QUJé',
    'QUJŁ',
  );
  const long = fc.tuple(unit, unit).map(([before, after]) => before + run + after);
  fc.assert(
    fc.property(fc.array(fc.oneof(json, long, fc.constant({ [run]: run }))), (value) => {
      expect(parseJson(stringifyJson(value))).toEqual(value);
      expect(parseJson(Buffer.from(toNodeBody(stringifyInPieces(value))), 128)).toEqual(value);
    }),
    SEEDED,
  );
});
