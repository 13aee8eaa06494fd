import type { Option } from 'commander';
import { processBudget } from '../../node/budget.js';
import type { TaskStore } from '../../stores/store.js';
import { UsageError } from '../usage-error.js';
import { duration, flag } from './parsers.js';

const CHOICES = 'memory, sqlite:FILE or postgres://...';

export function storeFlag(remark = ''): Option {
  return flag('--store <store>', CHOICES + remark);
}

export function retainFlag(what: string): Option {
  return flag('--retain <duration>', `delete ${what} after this long, such as 30d (default: never)`).argParser(
    duration,
  );
}

/** Its error does not repeat the value, which may hold a password. */
export async function storeFrom(given: string): Promise<TaskStore> {
  if (given === 'memory') return (await import('../../stores/default.js')).memoryStoreWithin(processBudget());
  if (/^sqlite:./.test(given))
    return (await import('../../node/stores/sqlite.js')).sqliteStore(given.slice('sqlite:'.length));
  if (/^postgres(ql)?:\/\//.test(given)) return (await import('../../node/stores/postgres.js')).postgresStore(given);
  throw new UsageError(`--store must be ${CHOICES}`);
}
