// What bundlers get in place of installed.ts, since a CommonJS bundle cannot hold a top-level await.
export * as core from '@a2a-js/sdk';
export * as client from '@a2a-js/sdk/client';
export * as server from '@a2a-js/sdk/server';
