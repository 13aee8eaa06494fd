import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, startProcess } from '../support/cli.ts';

// The other files here are compiled and never run. They import the built package by its name, as a user does.
test('the public types take what they should, and refuse the rest', async () => {
  const { exited } = startProcess(join(ROOT, 'node_modules/.bin/tsc'), ['-p', 'test/types'], { cwd: ROOT });
  const { status, stdout, stderr } = await exited;
  expect(stdout + stderr).toBe('');
  expect(status).toBe(0);
});
