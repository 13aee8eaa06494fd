import { createHash, createPublicKey } from 'node:crypto';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  consistencyProof,
  inclusionProof,
  isConsistent,
  isIncluded,
  leafHash,
  rootOf,
} from '../../examples/notary/merkle.ts';
import { Notary } from '../../examples/notary/notary.ts';
import { problemsOfBundle, problemsOfConsistency } from '../../examples/notary/verify.ts';
import { scratchFolder } from '../support/cli.ts';

// The RFC's own recursive definitions, which share no code with the tree under test.
const sha = (...pieces) => createHash('sha256').update(Buffer.concat(pieces)).digest();
const split = (count) => 2 ** Math.ceil(Math.log2(count) - 1);
const halves = (leaves) => [leaves.slice(0, split(leaves.length)), leaves.slice(split(leaves.length))];
const mth = (leaves) =>
  leaves.length === 1 ? sha(Buffer.of(0), Buffer.from(leaves[0])) : sha(Buffer.of(1), ...halves(leaves).map(mth));
function path(index, leaves) {
  if (leaves.length === 1) return [];
  const [left, right] = halves(leaves);
  return index < left.length ? [...path(index, left), mth(right)] : [...path(index - left.length, right), mth(left)];
}
function subproof(size, leaves, isWhole) {
  if (size === leaves.length) return isWhole ? [] : [mth(leaves)];
  const [left, right] = halves(leaves);
  return size <= left.length
    ? [...subproof(size, left, isWhole), mth(right)]
    : [...subproof(size - left.length, right, false), mth(left)];
}
const hex = (hash) => hash.toString('hex');

test("roots and proofs are RFC 9162's, and verify only as they are", () => {
  const all = Array.from({ length: 20 }, (_, index) => `leaf ${index}`);
  const full = (start, width) => hex(mth(all.slice(start, start + width)));
  const head = (size) => ({ size, rootHash: full(0, size) });
  const spoiled = (proof) => [
    [...proof, leafHash('x')],
    ...proof.flatMap((_, at) => [proof.with(at, leafHash('x')), proof.toSpliced(at, 1)]),
  ];
  for (let size = 1; size <= all.length; size++) {
    expect(rootOf(full, 0, size)).toBe(head(size).rootHash);
    for (let index = 0; index < size; index++) {
      const [inclusion, consistency] = [inclusionProof(full, index, size), consistencyProof(full, index + 1, size)];
      expect(inclusion).toEqual(path(index, all.slice(0, size)).map(hex));
      expect(consistency).toEqual(subproof(index + 1, all.slice(0, size), true).map(hex));
      expect(
        [inclusion, ...spoiled(inclusion)].filter((proof) =>
          isIncluded(leafHash(all[index]), index, proof, head(size)),
        ),
      ).toEqual([inclusion]);
      expect(
        [consistency, ...spoiled(consistency)].filter((proof) => isConsistent(head(index + 1), head(size), proof)),
      ).toEqual([consistency]);
    }
  }
});

function open(folder = scratchFolder()) {
  const notary = new Notary(folder);
  const ask = (request) => notary.answer({ parties: [], ...request }, 'alice');
  return { folder, ask, key: createPublicKey(ask({ action: 'key' }).publicKey) };
}

function sample() {
  const { ask, key } = open();
  const { recordId } = ask({
    action: 'notarize',
    record: { order: 17, lines: [{ item: 'tea', price: 2.5 }, null] },
    parties: ['bob'],
  });
  for (const step of [1, 2, 3]) {
    ask({ action: 'notarize', record: 'another' });
    ask({ action: 'evidence', recordId, evidence: { data: { step }, files: [] } });
  }
  return { key, bundle: ask({ action: 'read', recordId }) };
}

const holdersIn = (value) =>
  typeof value === 'object' && value ? [value, ...Object.values(value).flatMap(holdersIn)] : [];
const CHANGES = {
  replace: (holder, key, _, value) => Object.assign(holder, { [key]: value }),
  copy: (holder, key, other) => Object.assign(holder, { [key]: structuredClone(holder[other]) }),
  swap: (holder, key, other) => Object.assign(holder, { [key]: holder[other], [other]: holder[key] }),
  remove: (holder, key) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]),
  add: (holder, _key, _, value) => Object.assign(holder, { [Array.isArray(holder) ? holder.length : 'extra']: value }),
  nudge: (holder, key) =>
    Object.assign(holder, {
      [key]:
        typeof holder[key] === 'string'
          ? holder[key].replace(/.$/, (last) => (last === '0' ? '1' : '0'))
          : holder[key] + 1,
    }),
};

test('any change to a bundle is caught', () => {
  const { bundle, key } = sample();
  expect(problemsOfBundle(bundle, key)).toEqual([]);
  const change = fc.tuple(
    fc.constantFrom(...Object.keys(CHANGES)),
    fc.nat(),
    fc.nat(),
    fc.nat(),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const property = fc.property(fc.array(change, { minLength: 1, maxLength: 3 }), (changes) => {
    const changed = structuredClone(bundle);
    for (const [kind, where, one, other, value] of changes) {
      const holders = holdersIn(changed);
      const holder = holders[where % holders.length];
      const keys = Object.keys(holder);
      if (keys.length > 0 || kind === 'add')
        CHANGES[kind](holder, keys[one % keys.length], keys[other % keys.length], structuredClone(value));
    }
    fc.pre(JSON.stringify(changed) !== JSON.stringify(bundle));
    expect(problemsOfBundle(JSON.parse(JSON.stringify(changed)), key)).not.toEqual([]);
  });
  fc.assert(property, { seed: 7, numRuns: 3000 });
});

test.each([
  ['the record was changed', (bundle) => bundle.record.order++],
  ['evidence 2 was removed', (bundle) => bundle.evidence.splice(1, 1)],
  ['the entry for evidence 3 was removed', (bundle) => [bundle.evidence.pop(), bundle.proofs.pop()]],
  ['evidence 1 was reordered', (bundle) => bundle.evidence.reverse()],
  [
    'the statement of state was changed, or signed with another key',
    (bundle) => [bundle.evidence.pop(), bundle.proofs.pop(), bundle.state.leaves.pop()],
  ],
])('says that %s', (problem, change) => {
  const { bundle, key } = sample();
  change(bundle);
  expect(problemsOfBundle(bundle, key)).toContain(problem);
});

test('a ledger rewritten by the holder of the key fails its consistency proof', () => {
  const honest = open();
  const folder = scratchFolder();
  copyFileSync(join(honest.folder, 'key.pem'), join(folder, 'key.pem'));
  const rewritten = open(folder);
  const receipts = [1, 2, 3, 4, 5, 6, 7].map((record) => honest.ask({ action: 'notarize', record }).receipt);
  for (const record of [1, 200, 3, 4, 5, 6, 7]) rewritten.ask({ action: 'notarize', record });
  for (const { checkpoint } of receipts) {
    const judge = ({ ask }) =>
      problemsOfConsistency(ask({ action: 'consistency', from: checkpoint.size }), checkpoint, honest.key);
    expect(judge(honest)).toEqual([]);
    expect(judge(rewritten)).toEqual([expect.stringContaining('rewritten')]);
  }
});

test('a ledger whose key is gone gets no new one', () => {
  const { ask, folder } = open();
  ask({ action: 'notarize', record: 1 });
  rmSync(join(folder, 'key.pem'));
  expect(() => open(folder)).toThrow('key.pem is missing');
});
