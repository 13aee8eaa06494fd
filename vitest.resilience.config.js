import { defineConfig } from 'vitest/config';

// Real processes under heap caps, with floods, restarts and kills. One file runs at a time, since each fills the machine.
export default defineConfig({
  test: {
    include: ['test/resilience/*.test.ts'],
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
