import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CACHE, HERE, run } from './install.js';

test('the Go and Python peers pass their linters', { timeout: 300_000 }, async () => {
  expect(await run('gofmt', ['-l', 'go'], HERE)).toBe('');
  for (const module of ['harness', 'v0', 'v2'])
    await run('go', ['vet', '-buildvcs=false', '.'], join(HERE, 'go', module));
  for (const command of [['check'], ['format', '--check']])
    await run(join(CACHE, 'python-1.0/bin/ruff'), [...command, '--no-cache'], join(HERE, 'python'));
});
