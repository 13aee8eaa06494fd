import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/interop/**'],
    // Generous, because many tests start real processes. No test asserts a speed.
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
