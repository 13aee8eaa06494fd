import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/frameworks/*.test.ts'],
    globalSetup: 'test/frameworks/install.js',
    // Generous, because the frameworks are slow to import and share few cores. No test asserts a speed.
    testTimeout: 120_000,
    hookTimeout: 300_000,
    maxConcurrency: 8,
    chaiConfig: { truncateThreshold: 200 },
  },
});
