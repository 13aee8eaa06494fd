import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    globalSetup: 'test/interop/install.js',
    testTimeout: 30_000,
    hookTimeout: 120_000,
  },
});
