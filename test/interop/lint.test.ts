import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CACHE, HERE, run } from './install.js';

test('the Go and Python programs pass their linters', { timeout: 300_000 }, async () => {
  for (const module of ['go/harness', 'go/v0', 'go/v2', '../../bench/subjects/go-bridge']) {
    expect(await run('gofmt', ['-l', '.'], join(HERE, module))).toBe('');
    await run('go', ['vet', '-buildvcs=false', '.'], join(HERE, module));
  }
  for (const command of [['check'], ['format', '--check']])
    await run(join(CACHE, 'python-1.0/bin/ruff'), [...command, '--no-cache'], join(HERE, 'python'));
});
