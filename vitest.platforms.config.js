import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{package,platforms}/*.test.ts'],
    globalSetup: 'test/platforms/install.js',
    testTimeout: 30_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 10_000 } },
  },
});
