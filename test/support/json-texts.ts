import fc from 'fast-check';

// JSON as text, in the spellings that parsing and writing again would change.

const space = fc.constantFrom('', '', '', ' ', '\n', '\r\n\t');
const NUMBERS = [
  '0',
  '-0',
  '7',
  '-12',
  '1.0',
  '1.50',
  '1e3',
  '1E+2',
  '2.5e-10',
  '1.5e18',
  '1234567890123456.78',
  '9007199254740993',
  '-123456789012345678901234567890',
];
const CHARS = [
  'a',
  ' ',
  'é',
  '協',
  '😀',
  '\u2028',
  '\u007f',
  '\\n',
  '\\"',
  '\\\\',
  '\\/',
  '\\u00e9',
  '\\u0000',
  '\\ud83d',
  '\\uD83D\\uDE00',
  '{',
  ']',
  ',',
];
const KEYS = [
  '"2"',
  '"1"',
  '"a"',
  '"a"',
  '"\\u0061"',
  '"data"',
  '"metadata"',
  '"text"',
  '"status"',
  '"parts"',
  '"__proto__"',
  '""',
];

const chars = fc.array(fc.constantFrom(...CHARS), { maxLength: 6 }).map((list) => list.join(''));
export const longString = fc
  .tuple(fc.constantFrom('QUJD', 'ab', 'é協', '\\u00e9\\/'), fc.constantFrom(600, 9000), chars)
  .map(([unit, count, end]) => `"${unit.repeat(count)}${end}"`);
const string = fc.oneof(
  { weight: 12, arbitrary: chars.map((text) => `"${text}"`) },
  { weight: 1, arbitrary: longString },
);
const spaced = (text) => fc.tuple(space, text, space).map((parts) => parts.join(''));

export const { jsonText, objectText } = fc.letrec((tie) => ({
  jsonText: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...NUMBERS, 'true', 'false', 'null'),
    string,
    fc.array(spaced(tie('jsonText')), { maxLength: 3 }).map((items) => `[${items.join()}]`),
    tie('objectText'),
  ),
  objectText: fc
    .array(fc.tuple(spaced(fc.oneof(fc.constantFrom(...KEYS), string)), spaced(tie('jsonText'))), { maxLength: 4 })
    .map((members) => `{${members.map((member) => member.join(':')).join()}}`),
}));

/** The text with no white space between its tokens. */
export const tokensOf = (json) => json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|[ \t\r\n]+/g, '$1');
