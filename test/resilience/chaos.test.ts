import { expect, test } from 'vitest';
import { runChaos } from '../chaos/harness.js';
import { POSTGRES_CONTROL, scratchDatabase } from '../support/hosting.ts';
import { MIB } from './servers.ts';

const seed = Number(process.env.SEED ?? 1);

test.runIf(POSTGRES_CONTROL)(
  `two replicas keep their word through cuts, crashes and kills (seed ${seed})`,
  async () => {
    const url = await scratchDatabase();
    const { problems, timeline, tasks, kills } = await runChaos({ url, control: POSTGRES_CONTROL, seed, ms: 18_000 });

    expect(problems).toEqual({ lost: [], stuck: [], ranTwice: [], failedNeedlessly: [], errors: [] });
    expect(timeline.at(-1).heapUsed - timeline[1].heapUsed).toBeLessThan(4 * MIB);
    expect(tasks).toBeGreaterThan(50);
    expect(kills).toBeGreaterThan(0);
  },
);
