import { type KeyObject, sign, verify } from 'node:crypto';
import { canonicalJson } from 'a2a-interop/wire';
import { z } from 'zod';

// What the notary writes and signs. The shapes are strict, so that nothing unsigned can ride along.

const hash = z.string().regex(/^[0-9a-f]{64}$/);
const signature = z.string().regex(/^[0-9a-f]{128}$/);
const count = z.int().nonnegative();

/** A leaf of the tree. A record's first entry is the record, and the rest are its evidence. */
const ENTRY = z.strictObject({
  index: count,
  recordId: z.string(),
  sequence: count,
  contentHash: hash,
  time: z.string(),
  /** Empty where callers are anonymous. */
  author: z.string(),
  parties: z.array(z.string()),
});
export type Entry = z.infer<typeof ENTRY>;

const CHECKPOINT = z.strictObject({ type: z.literal('checkpoint'), size: count, rootHash: hash, signature });
export type Checkpoint = z.infer<typeof CHECKPOINT>;

export const BUNDLE = z.strictObject({
  recordId: z.string(),
  record: z.unknown(),
  evidence: z.array(z.unknown()),
  proofs: z.array(z.strictObject({ entry: ENTRY, inclusion: z.array(hash) })),
  checkpoint: CHECKPOINT,
  /** These, and no others, are the record's entries in the tree with this root. */
  state: z.strictObject({
    type: z.literal('state'),
    recordId: z.string(),
    leaves: z.array(hash),
    rootHash: hash,
    time: z.string(),
    signature,
  }),
});
export type Bundle = z.infer<typeof BUNDLE>;

export const CONSISTENCY = z.strictObject({ from: CHECKPOINT, to: CHECKPOINT, proof: z.array(hash) });

/** `type` is signed too, so that one kind of statement cannot pass for another. */
export function signed<const Statement extends { type: string }>(statement: Statement, key: KeyObject) {
  return { ...statement, signature: sign(null, Buffer.from(canonicalJson(statement)), key).toString('hex') };
}

export function isSigned({ signature, ...statement }: { signature: string }, key: KeyObject): boolean {
  return verify(null, Buffer.from(canonicalJson(statement)), key, Buffer.from(signature, 'hex'));
}
