import { createHash } from 'node:crypto';

// The Merkle tree of RFC 9162, section 2.1. Hashes are hex.

/** The hash of the `width` leaves from `start`, where `width` is a power of two that divides `start`. */
export type FullSubtrees = (start: number, width: number) => string;

export const leafHash = (text: string) => createHash('sha256').update('\0').update(text).digest('hex');
export const nodeHash = (left: string, right: string) =>
  createHash('sha256').update(`01${left}${right}`, 'hex').digest('hex');

/** The largest power of two below `count`. */
function leftWidth(count: number): number {
  let width = 1;
  while (width * 2 < count) width *= 2;
  return width;
}

/** The hash of the leaves from `start` to before `end`. */
export function rootOf(full: FullSubtrees, start: number, end: number): string {
  const width = leftWidth(end - start + 1);
  return start + width === end ? full(start, width) : nodeHash(full(start, width), rootOf(full, start + width, end));
}

/** A range of leaves beside the path down the tree. */
interface Sibling {
  start: number;
  end: number;
  isLeft: boolean;
}

/** Walks from the root towards a leaf until `isThere`. The siblings come in a proof's order, from the bottom up. */
function descend(leaf: number, size: number, isThere: (start: number, end: number) => boolean) {
  const siblings: Sibling[] = [];
  let [start, end] = [0, size];
  while (!isThere(start, end)) {
    const middle = start + leftWidth(end - start);
    const isLeft = leaf >= middle;
    siblings.unshift(isLeft ? { start, end: middle, isLeft } : { start: middle, end, isLeft });
    [start, end] = isLeft ? [middle, end] : [start, middle];
  }
  return { start, end, siblings };
}

const toLeaf = (index: number, size: number) => descend(index, size, (start, end) => end - start === 1);
const toEdge = (oldSize: number, size: number) => descend(oldSize - 1, size, (_, end) => end === oldSize);

function climb(hash: string, siblings: Sibling[], proof: string[]): string | undefined {
  if (proof.length !== siblings.length) return undefined;
  return proof.reduce(
    (below, beside, step) => (siblings[step]?.isLeft ? nodeHash(beside, below) : nodeHash(below, beside)),
    hash,
  );
}

export interface TreeHead {
  size: number;
  rootHash: string;
}

export function inclusionProof(full: FullSubtrees, index: number, size: number): string[] {
  return toLeaf(index, size).siblings.map(({ start, end }) => rootOf(full, start, end));
}

export function isIncluded(leaf: string, index: number, proof: string[], { size, rootHash }: TreeHead): boolean {
  return index >= 0 && index < size && climb(leaf, toLeaf(index, size).siblings, proof) === rootHash;
}

export function consistencyProof(full: FullSubtrees, oldSize: number, size: number): string[] {
  const edge = toEdge(oldSize, size);
  // An edge that starts at 0 is the old root, which the verifier has.
  return [...(edge.start > 0 ? [edge] : []), ...edge.siblings].map(({ start, end }) => rootOf(full, start, end));
}

export function isConsistent(older: TreeHead, newer: TreeHead, proof: string[]): boolean {
  if (older.size < 1 || older.size > newer.size) return false;
  const { start, siblings } = toEdge(older.size, newer.size);
  const [edge = '', ...path] = start > 0 ? proof : [older.rootHash, ...proof];
  const oldRoot = path.reduce(
    (below, beside, step) => (siblings[step]?.isLeft ? nodeHash(beside, below) : below),
    edge,
  );
  return oldRoot === older.rootHash && climb(edge, siblings, path) === newer.rootHash;
}
