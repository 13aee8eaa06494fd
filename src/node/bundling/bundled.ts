import { createRequire } from 'node:module';

// Only bundlers get this file. undici and protobufjs are CommonJS, and in an ESM bundle esbuild looks for their
// `require` on the global object. https://github.com/evanw/esbuild/issues/1921
globalThis.require ??= createRequire(process.execPath);
