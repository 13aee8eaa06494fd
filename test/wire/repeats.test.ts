import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RepeatParser, RepeatWriter } from '../../src/bindings/http/repeats.ts';
import { parseJson, stringifyJson } from '../../src/wire/index.ts';
import { json, SEEDED } from '../support/arbitraries.ts';

const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('"}]', '\\', '","text":"', '"text":"a"'));
/** Runs of events that differ in their text, and now and then in more. */
const events = fc
  .array(
    fc.tuple(
      json,
      json,
      fc.array(fc.oneof({ arbitrary: text, weight: 8 }, { arbitrary: json, weight: 1 }), { minLength: 4 }),
      fc.boolean(),
    ),
  )
  .map((runs) =>
    runs.flatMap(([before, after, texts, hasTwo]) =>
      texts.map((text, index) => ({ before, parts: hasTwo && index % 3 ? [{ text }, { text }] : [{ text }], after })),
    ),
  );

test('the shortcuts for repeated events give what the plain parser and writer give', () => {
  let parsedWhole = 0;
  let total = 0;
  fc.assert(
    fc.property(events, fc.constantFrom(undefined, 1), (stream, indent) => {
      const parser = new RepeatParser((whole) => {
        parsedWhole++;
        return parseJson(whole);
      });
      const writer = new RepeatWriter();
      total += stream.length;
      for (const event of stream) {
        expect(stringifyJson(parser.parse(stringifyJson(event, indent)))).toBe(stringifyJson(event));
        expect(writer.stringify(event)).toBe(stringifyJson(event));
      }
    }),
    SEEDED,
  );
  expect(parsedWhole).toBeLessThan(total * 0.95);
});

test('events share nothing, so changing one changes no other', () => {
  const parser = new RepeatParser(parseJson);
  const writer = new RepeatWriter();
  const reused = { text: 'a', metadata: { n: 0 } };
  for (let index = 0; index < 10; index++) {
    expect(parser.parse('{"text":"a","metadata":{"n":0}}').metadata.n++).toBe(0);
    reused.metadata.n = index >> 2;
    expect(writer.stringify(reused)).toBe(JSON.stringify(reused));
  }
});
