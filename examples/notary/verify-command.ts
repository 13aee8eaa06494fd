import { createPublicKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseJson, requireExactNumbers, stringifyJson } from 'a2a-interop/wire';
import type { Bundle } from './statements.ts';
import { problemsOfBundle, problemsOfConsistency } from './verify.ts';

const [bundleFile, keyFile, consistencyFile] = process.argv.slice(2);
if (!bundleFile || !keyFile) {
  console.error(
    'Usage: npm run notary:verify -- BUNDLE KEY [CONSISTENCY]\nEach is a saved answer: to read, to key and to consistency.',
  );
  process.exit(2);
}

const keysIn = (text: string) =>
  text.match(/"[^"\\]*(?:\\.[^"\\]*)*"\s*:?/g)?.filter((token) => token.endsWith(':')).length;

function load<Value>(file: string, read = (json: unknown) => json as Value): Value {
  try {
    // npm runs a script in the package's folder, not the user's.
    const bytes = readFileSync(resolve(process.env.INIT_CWD ?? '', file));
    const json = parseJson(bytes);
    requireExactNumbers(bytes.toString());
    // Readers disagree on which value such a key has.
    if (keysIn(bytes.toString()) !== keysIn(stringifyJson(json)))
      throw new Error('a key was added twice to one object');
    return read(json);
  } catch (error) {
    fail([`${file} cannot be used: ${(error as Error).message}`]);
  }
}

function fail(problems: string[]): never {
  for (const problem of problems) console.error(`Not verified: ${problem.replace(/\p{C}/gu, '?')}`);
  process.exit(1);
}

const key = load(keyFile, (json) => {
  const { publicKey } = json as { publicKey?: string };
  if (!publicKey) throw new Error('it has no publicKey, so it is not an answer to "key"');
  return createPublicKey(publicKey);
});
const bundle = load<Bundle>(bundleFile);
const problems = problemsOfBundle(bundle, key);
if (problems.length === 0 && consistencyFile)
  problems.push(...problemsOfConsistency(load(consistencyFile), bundle.checkpoint, key));
if (problems.length > 0) fail(problems);
console.log(
  `Verified: record ${bundle.recordId} and all its evidence (${bundle.evidence.length}), as of ${bundle.state.time}`,
);
