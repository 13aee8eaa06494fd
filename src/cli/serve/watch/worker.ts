import { Session } from 'node:inspector';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** What a server under `--watch` tells the process that watches. */
export interface WorkerReport {
  /** The local files that it has loaded since its last report. */
  imported: string[];
  /** Set once it listens. */
  url?: string;
}

const REPORT_MS = 200;

/** From now on, reports each local file that this process loads. The function that it gives reports at once. */
export function reportImports(): (url?: string) => Promise<void> {
  const { cache } = createRequire(import.meta.url);
  const ownFolder = dirname(fileURLToPath(import.meta.resolve('a2a-interop'))) + sep;
  const isLocal = (file: string) =>
    isAbsolute(file) && !file.startsWith(ownFolder) && !file.split(/[\\/]/).includes('node_modules');
  const seen = new Set<string>();
  const imported: string[] = [];
  function note(name: string): void {
    if (seen.has(name)) return;
    seen.add(name);
    const file = name.startsWith('file:///') ? fileURLToPath(name) : name;
    if (isLocal(file)) imported.push(file);
  }

  // Node lists its ES modules nowhere, but V8 announces every script, whichever loader it came by.
  // https://chromedevtools.github.io/devtools-protocol/v8/Debugger/#event-scriptParsed
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => note(params.url));
  session.on('Debugger.scriptFailedToParse', ({ params }) => note(params.url));
  session.post('Debugger.enable');
  session.post('Debugger.setSkipAllPauses', { skip: true });

  async function report(url?: string): Promise<void> {
    // JSON is no script.
    for (const file in cache) note(file);
    if (imported.length === 0 && !url) return;
    const message: WorkerReport = { imported: imported.splice(0), url };
    await new Promise((resolve) => process.send?.({ a2aInteropWatch: message }, resolve));
  }
  // An agent may import more while it runs.
  setInterval(report, REPORT_MS).unref();
  return report;
}
