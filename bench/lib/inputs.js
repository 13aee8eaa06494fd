import { file } from './calls.js';

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const nested = (depth) =>
  depth === 0 ? { leaf: true } : { name: `level ${depth}`, siblings: times(20, String), child: nested(depth - 1) };
const lines = (count) => times(count, (index) => ({ text: `Line ${index} of a transcript, with "quotes" in it.` }));

/** Each makes the parts of a large message. */
export const INPUTS = {
  '1,000 parts': () => lines(1000),
  '10,000 parts': () => lines(10_000),
  'Data 100 deep': () => [{ data: nested(100) }],
  '5,000 rows of data': () => [
    { data: { rows: times(5000, (id) => ({ id, name: `item ${id}`, price: id / 4, tags: ['a', 'b'] })) } },
  ],
  '20,000 floats': () => [{ data: { vector: times(20_000, Math.sin) } }],
  '1 MB of non-Latin text': () => [{ text: '協議の翻訳、Перевод протокола، ترجمة 🙂\n'.repeat(14_000) }],
  '1 MB file': () => [file(1)],
  '10 MB file': () => [file(10)],
};

/** Just under the default limit on a body. */
export const HUGE_BYTES = 31 * 2 ** 20;

/** Each makes the JSON of a `data` part that is as costly to parse as a body can be. */
export const HUGE_DATA = {
  '31 MiB of tiny objects': () => `{"rows":[${'{},'.repeat(HUGE_BYTES / 3)}{}]}`,
  '31 MiB of keys': () => `{${times(Math.ceil(HUGE_BYTES / 13), (index) => `"k${1e6 + index}":0`).join()}}`,
};
