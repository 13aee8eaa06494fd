// What Node gets in place of bundled.ts: it gives each CommonJS module a `require` by itself.
export {};
