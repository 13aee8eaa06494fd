// Writes docs/reference/api from the comments in the source. Build first.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { extractApi } from './extract.js';
import { renderApi } from './render.js';

const FOLDER = 'docs/reference/api';
const files = renderApi(extractApi());
rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER);
for (const [name, text] of Object.entries(files)) writeFileSync(`${FOLDER}/${name}`, text);
