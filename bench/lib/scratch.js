import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folder = mkdtempSync(join(tmpdir(), 'a2a-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
let made = 0;

export const scratchFile = () => join(folder, `${made++}.db`);
