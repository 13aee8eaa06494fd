import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EventReader } from '../../src/bindings/http/event-reader.ts';
import { fieldOf, mergeFields, withoutFields } from '../../src/model/json/fields.ts';
import { readJson } from '../../src/model/json/parse.ts';
import { rawReading } from '../../src/model/json/raw-text.ts';
import { indentJson } from '../../src/model/json/stringify.ts';
import { copyJson } from '../../src/model/json.ts';
import { parseJson, requireExactNumbers, stringifyJson } from '../../src/wire/index.ts';
import { jsonText, objectText, tokensOf } from '../support/json-texts.ts';

const RUNS = { seed: 20270104, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) };
const RAW = { maxDepth: 128, keepsRaw: rawReading(isUtf8) };
const rawOf = (text) => readJson(Buffer.from(`{"data":${text}}`), RAW).data;
const asDoubles = (value) =>
  JSON.stringify(copyJson(value), (_, item) => (typeof item === 'bigint' ? Number(item) : item));

function outcomeOf(read) {
  try {
    return asDoubles(read());
  } catch (error) {
    if (error.name === 'A2aError' && /too large to keep/.test(error.message)) return 'past a limit';
    if (error.name !== 'A2aError' && !(error instanceof SyntaxError) && !/encoded data/.test(error.message))
      throw error;
    return 'refused';
  }
}

test('the reader takes just the texts that JSON.parse takes, and gives the same values', () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('"\\,:{}[]0.e-+u=\n\0')));
  const damage = fc.array(fc.record({ at: fc.nat(), cut: fc.nat(1), put: fc.array(byte, { maxLength: 1 }) }), {
    maxLength: 2,
  });
  const wrappers = fc.constantFrom('%', '{"data":%}', '{"params":{"message":{"parts":[{"text":%}]}}}', '{"result":%}');
  const seen = { refused: 0, taken: 0 };
  fc.assert(
    fc.property(jsonText, wrappers, damage, (text, wrapper, edits) => {
      let bytes = Buffer.from(wrapper.split('%').join(text));
      for (const { at, cut, put } of edits) {
        const position = at % (bytes.length + 1);
        bytes = Buffer.concat([bytes.subarray(0, position), Buffer.from(put), bytes.subarray(position + cut)]);
      }
      const expected = outcomeOf(() => JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes)));
      seen[expected === 'refused' ? 'refused' : 'taken']++;
      expect([expected, 'past a limit']).toContain(outcomeOf(() => parseJson(bytes)));
      // A payload is refused when it is read, and not later, when its value is asked for.
      const raw = outcomeOf(() => (expected === 'refused' ? readJson(bytes, RAW) && 'taken' : readJson(bytes, RAW)));
      expect([expected, 'past a limit']).toContain(raw);
    }),
    RUNS,
  );
  expect(Math.min(seen.refused, seen.taken)).toBeGreaterThan(RUNS.numRuns / 5);
});

test('each byte is judged rightly at each place in a long string', () => {
  for (const filler of ['A', ' '])
    for (const length of [1100, 20_000])
      for (let byte = 0; byte < 256; byte++)
        for (let at = length - 5; at < length; at++) {
          const bytes = Buffer.from(`{"raw":"${filler.repeat(length)}"}`).fill(byte, at + 8, at + 9);
          const isValid = byte >= 32 && byte < 128 && byte !== 34 && byte !== 92;
          let raw;
          try {
            ({ raw } = readJson(bytes, RAW));
          } catch {}
          const isBase64 = filler === 'A' && /^[A-Za-z\d+/]*=?$/.test(bytes.toString('latin1', at + 8, length + 8));
          if (raw?.isBase64 !== (isValid ? isBase64 : undefined)) expect.fail(`Byte ${byte} at ${at} of ${length}`);
        }
});

test('a payload is written with the tokens that it came with, on one line', () => {
  fc.assert(
    fc.property(jsonText, (text) => {
      const written = stringifyJson(readJson(Buffer.from(`{"data":${text}}`), RAW));
      expect(tokensOf(written)).toBe(tokensOf(`{"data":${text}}`));
      expect(written).not.toMatch(/[\r\n]/);
    }),
    RUNS,
  );
});

test("a raw object's fields are found and changed as a plain one's are", () => {
  const sorted = (value) => Object.entries(JSON.parse(asDoubles(value ?? {}))).sort();
  fc.assert(
    fc.property(objectText, objectText, fc.constantFrom('a', '1', 'data', 'absent'), (one, other, key) => {
      const plain = parseJson(one);
      expect(asDoubles(fieldOf(rawOf(one), key))).toBe(asDoubles(plain[key]));
      expect(sorted(withoutFields(rawOf(one), [key]))).toEqual(sorted(withoutFields(plain, [key])));
      expect(sorted(mergeFields(rawOf(one), rawOf(other)))).toEqual(sorted({ ...plain, ...parseJson(other) }));
    }),
    { ...RUNS, numRuns: 400 },
  );
});

test('a value has the same type after it is written and read', () => {
  const value = { numbers: [1.5e18, -(2 ** 53), 2 ** 53 - 1, 1e21], big: 1500000000000000000n, when: new Date(0) };
  expect(parseJson(stringifyJson(value))).toEqual({ ...value, when: '1970-01-01T00:00:00.000Z' });
  expect(indentJson({ a: [1n, {}, []], b: '{,' })).toBe(JSON.stringify({ a: [1, {}, []], b: '{,' }, null, 2));
});

test.each(['0.12345678901234567890', '1234567890123456.78', '1e-400', '9007199254740993.0'])(
  '%s would be rounded',
  (number) => {
    expect(() => requireExactNumbers(`[${number}]`)).toThrow(/position 1 /);
    expect(() => requireExactNumbers(`["${number}", 0.30000000000000004, 1.50, 1e300]`)).not.toThrow();
  },
);

describe('events', () => {
  function eventsIn(chunks, maxBytes = 1000) {
    const events = [];
    const reader = new EventReader(maxBytes, (data, name) => events.push([Buffer.from(data).toString(), name]));
    for (const chunk of chunks) reader.write(chunk);
    reader.end();
    return events;
  }

  test.each(['\n', '\r\n', '\r'])('are the same wherever a stream with %j is cut', (end) => {
    const lines = [
      '\uFEFF: hello',
      '',
      'id: 1',
      'data:é',
      '',
      'event: error',
      'data: {',
      'data',
      'data:  }',
      '',
      'datum: x',
      'data: last',
    ];
    const bytes = Buffer.from(lines.join(end));
    const expected = [
      ['é', undefined],
      ['{\n\n }', 'error'],
      ['last', undefined],
    ];
    for (let first = 0; first <= bytes.length; first++)
      for (const second of [first, first + 1, first + 7])
        expect(eventsIn([bytes.subarray(0, first), bytes.subarray(first, second), bytes.subarray(second)])).toEqual(
          expected,
        );
  });

  test.each(['data: x\n', 'data\n', 'x'])('an endless event of %j is refused', (unit) => {
    expect(() => eventsIn(Array(1100).fill(Buffer.from(unit)))).toThrow(/past the limit of 1000 bytes/);
  });
});
