import type { KeyObject } from 'node:crypto';
import { canonicalJson } from 'a2a-interop/wire';
import type { z } from 'zod';
import { exact, hashOf } from './content.ts';
import { isConsistent, isIncluded, leafHash } from './merkle.ts';
import { BUNDLE, type Checkpoint, CONSISTENCY, isSigned } from './statements.ts';

const nameOf = (sequence: number) => (sequence === 0 ? 'the record' : `evidence ${sequence}`);
const misshapen = ({ issues }: z.ZodError) =>
  issues.map(({ path, message }) => `${path.join('.') || 'the whole'} was changed or removed: ${message}`);

/** What is wrong with a bundle. Nothing means that it is as the holder of `key` gave it. */
export function problemsOfBundle(json: unknown, key: KeyObject): string[] {
  const { data: bundle, error } = BUNDLE.safeParse(json);
  if (error) return misshapen(error);
  const { record, evidence, proofs, checkpoint, state } = bundle;
  if (!isSigned(state, key)) return ['the statement of state was changed, or signed with another key'];

  const problems: string[] = [];
  if (!isSigned(checkpoint, key) || checkpoint.rootHash !== state.rootHash) problems.push('the checkpoint was changed');
  if (bundle.recordId !== state.recordId) problems.push('the recordId was changed');
  const leaves = proofs.map(({ entry }) => leafHash(canonicalJson(entry)));
  problems.push(...differences(state.leaves, leaves, (sequence) => `the entry for ${nameOf(sequence)}`));
  if (problems.length > 0) return problems;

  for (const [sequence, { entry, inclusion }] of proofs.entries())
    if (!isIncluded(leaves[sequence] ?? '', entry.index, inclusion, checkpoint))
      problems.push(`the proof for ${nameOf(sequence)} was changed`);
  const attested = proofs.map(({ entry }) => entry.contentHash);
  return [...problems, ...differences(attested, [record, ...evidence].map(hashIfExact), nameOf)];
}

/** What is wrong with an answer to `consistency`, for someone who has kept `saved`. */
export function problemsOfConsistency(json: unknown, saved: Checkpoint, key: KeyObject): string[] {
  const { data: answer, error } = CONSISTENCY.safeParse(json);
  if (error) return misshapen(error);
  if (!isSigned(answer.to, key)) return ['the later checkpoint was changed, or signed with another key'];
  if (answer.from.size !== saved.size)
    return [`the proof starts at size ${answer.from.size}. Ask for one from ${saved.size}`];
  return isConsistent(saved, answer.to, answer.proof)
    ? []
    : ['the ledger was rewritten: the later checkpoint does not extend the saved one'];
}

function hashIfExact(content: unknown): string {
  try {
    return hashOf(exact(content ?? null));
  } catch {
    return 'not content that the notary takes';
  }
}

function differences(attested: string[], found: string[], name: (sequence: number) => string): string[] {
  const missing = attested.flatMap((hash, sequence) => (found.includes(hash) ? [] : [sequence]));
  const wrong = attested.flatMap((hash, sequence) => (found[sequence] === hash ? [] : [sequence]));
  if (found.length > attested.length)
    return [`something was added: the notary signed for ${attested.length} entries, not ${found.length}`];
  if (found.length < attested.length)
    return (missing.length > 0 ? missing : wrong).map((sequence) => `${name(sequence)} was removed`);
  const isReordered = found.toSorted().join() === attested.toSorted().join();
  return wrong.map((sequence) => `${name(sequence)} was ${isReordered ? 'reordered' : 'changed'}`);
}
