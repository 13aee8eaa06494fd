import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalJson } from 'a2a-interop/wire';
import { hashOf, Refusal } from './content.ts';
import { Ledger } from './ledger.ts';
import { consistencyProof, inclusionProof, leafHash, rootOf } from './merkle.ts';
import type { Request } from './requests.ts';
import { type Bundle, type Checkpoint, type Entry, signed } from './statements.ts';

/** With these limits, a bundle always fits in one answer. */
const MAX_ENTRIES = 1000;
const MAX_BYTES = 16 * 2 ** 20;

export class Notary {
  readonly #ledger: Ledger;
  readonly #key: KeyObject;

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#ledger = new Ledger(join(folder, 'ledger.db'));
    // As the only writer, so that two processes cannot each make a key.
    this.#key = this.#ledger.writing(() => this.#loadKey(join(folder, 'key.pem')));
  }

  /** `caller` is empty where callers are anonymous. */
  answer(request: Request, caller: string): object {
    switch (request.action) {
      case 'notarize': {
        if (!caller && request.parties.length > 0)
          throw new Refusal('This notary has no authentication, so it cannot keep a record to its parties');
        const parties = caller ? [...new Set([caller, ...request.parties])] : [];
        return this.#append(request.record, caller, () => ({
          entry: { recordId: randomUUID(), sequence: -1, parties },
          totalBytes: 0,
        }));
      }
      case 'evidence':
        return this.#append(request.evidence, caller, () => this.#latestFor(caller, request.recordId));
      case 'read':
        return this.#bundle(this.#latestFor(caller, request.recordId).entry.recordId);
      case 'key':
        return { algorithm: 'Ed25519', publicKey: createPublicKey(this.#key).export({ type: 'spki', format: 'pem' }) };
      case 'consistency':
        return this.#consistency(request.from, request.to ?? this.#ledger.size);
    }
  }

  /** A stranger cannot tell a record that is not theirs from one that does not exist. */
  #latestFor(caller: string, recordId: string) {
    const latest = this.#ledger.latestOf(recordId);
    if (latest && (caller ? latest.entry.parties.includes(caller) : latest.entry.parties.length === 0)) return latest;
    throw new Refusal('There is no such record, or you are not one of its parties');
  }

  #append(
    content: unknown,
    author: string,
    findPrevious: () => { entry: Pick<Entry, 'recordId' | 'sequence' | 'parties'>; totalBytes: number },
  ) {
    const text = canonicalJson(content);
    const contentHash = hashOf(content);
    const entry = this.#ledger.writing(() => {
      const previous = findPrevious();
      const { recordId, sequence, parties } = previous.entry;
      const entry = {
        index: this.#ledger.size,
        recordId,
        sequence: sequence + 1,
        contentHash,
        time: new Date().toISOString(),
        author,
        parties,
      };
      const totalBytes = previous.totalBytes + Buffer.byteLength(text + canonicalJson(entry));
      if (entry.sequence >= MAX_ENTRIES || totalBytes > MAX_BYTES)
        throw new Refusal(`A record and its evidence may have ${MAX_ENTRIES} entries and ${MAX_BYTES / 2 ** 20} MiB`);
      this.#ledger.append(entry, text, totalBytes);
      return entry;
    });
    const checkpoint = this.#checkpoint(entry.index + 1);
    const receipt = signed({ type: 'receipt', ...this.#proven(entry, checkpoint), checkpoint }, this.#key);
    return { recordId: entry.recordId, contentHash, receipt };
  }

  #bundle(recordId: string): Bundle {
    const checkpoint = this.#checkpoint(this.#ledger.size);
    const entries = this.#ledger.entriesOf(recordId, checkpoint.size);
    const [record, ...evidence] = entries.map(({ content }) => content);
    const leaves = entries.map(({ entry }) => leafHash(canonicalJson(entry)));
    const state = signed(
      { type: 'state', recordId, leaves, rootHash: checkpoint.rootHash, time: new Date().toISOString() },
      this.#key,
    );
    return {
      recordId,
      record,
      evidence,
      proofs: entries.map(({ entry }) => this.#proven(entry, checkpoint)),
      checkpoint,
      state,
    };
  }

  #consistency(from: number, to: number) {
    const { size, subtrees } = this.#ledger;
    if (from > to || to > size)
      throw new Refusal(`"from" must be at most "to", and both at most the ledger's size of ${size}`);
    return { from: this.#checkpoint(from), to: this.#checkpoint(to), proof: consistencyProof(subtrees, from, to) };
  }

  #proven(entry: Entry, { size }: Checkpoint) {
    return { entry, inclusion: inclusionProof(this.#ledger.subtrees, entry.index, size) };
  }

  #checkpoint(size: number): Checkpoint {
    return signed({ type: 'checkpoint', size, rootHash: rootOf(this.#ledger.subtrees, 0, size) }, this.#key);
  }

  #loadKey(file: string): KeyObject {
    if (!existsSync(file)) {
      if (this.#ledger.size > 0)
        throw new Error(`${file} is missing. Restore it: a new key would disown every receipt`);
      const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
      writeFileSync(`${file}.new`, pem, { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
    }
    return createPrivateKey(readFileSync(file));
  }
}
