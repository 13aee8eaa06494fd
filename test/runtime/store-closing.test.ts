import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sqliteStore } from '../../src/index.ts';
import { scratchFolder } from '../support/cli.ts';

test('a store that is closed while it fails to open stays closed', async () => {
  const file = join(scratchFolder(), 'tasks.db');
  writeFileSync(file, 'This is not a database. '.repeat(50));
  const store = sqliteStore(file);
  await Promise.all([expect(store.peek('a')).rejects.toThrow('not a database'), store.close()]);

  writeFileSync(file, '');
  await expect(store.peek('a')).rejects.toThrow('The task store is closed');
});
