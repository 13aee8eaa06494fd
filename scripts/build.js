// tsc checks the source and writes its declarations. esbuild joins the modules into a few files, because Node takes
// longer to find and link a hundred small ones than to run them.
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const filesIn = (value) => (typeof value === 'string' ? [value] : Object.values(value).flatMap(filesIn));
const sourcesOf = (outputs) => [...new Set(filesIn(outputs))].map((file) => file.replace(/dist(.*)js$/, 'src$1ts'));
const library = sourcesOf([manifest.exports, manifest.imports]);
const shared = { outbase: 'src', outdir: 'dist', platform: 'neutral', target: 'es2023' };
const bundle = (entryPoints, chunkFolder) =>
  build({
    ...shared,
    entryPoints,
    bundle: true,
    splitting: true,
    packages: 'external',
    external: Object.keys(manifest.imports),
    chunkNames: `${chunkFolder}/[name]-[hash]`,
  });

rmSync('dist', { recursive: true, force: true });
execFileSync('tsc', { stdio: 'inherit', shell: true });
await bundle(
  library.filter((file) => file.endsWith('.ts')),
  'chunks',
);
// Apart, since each module that a command loads lazily would cut the library's files smaller.
await bundle(sourcesOf(manifest.bin), 'cli/chunks');
await build({
  ...shared,
  entryPoints: library.filter((file) => file.endsWith('.cts')),
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
});
