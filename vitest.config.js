import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'product',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{examples,interop,frameworks,faults,package,platforms,resilience}/**'],
        },
      },
      // After the rest, since one stops the shared PostgreSQL. The cap makes a reader that eats memory fail.
      {
        extends: true,
        test: {
          name: 'faults',
          include: ['test/faults/*.test.ts'],
          sequence: { groupOrder: 1 },
          execArgv: ['--max-old-space-size=512'],
        },
      },
    ],
    // The tests wait for sockets and timers as much as they compute.
    maxWorkers: availableParallelism() + 1,
    // Generous, because many tests start real processes. No test asserts a speed.
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
