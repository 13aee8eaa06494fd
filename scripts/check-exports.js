// Fails if a public signature uses a type that its entry point does not export.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const filesIn = (value) => (typeof value === 'string' ? [value] : Object.values(value).flatMap(filesIn));
const entryPoints = new Set(filesIn(JSON.parse(readFileSync('package.json', 'utf8')).exports));

for (const file of [...entryPoints].filter((name) => name.endsWith('.js'))) {
  const declarations = resolve(file.replace(/js$/, 'd.ts'));
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2023', types: ['node'], skipLibCheck: true };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve('package.json'),
    configObject: {
      projectFolder: resolve('.'),
      mainEntryPointFilePath: declarations,
      compiler: { overrideTsconfig: { compilerOptions, files: [declarations] } },
      messages: {
        compilerMessageReporting: { default: { logLevel: 'error' } },
        extractorMessageReporting: { default: { logLevel: 'none' }, 'ae-forgotten-export': { logLevel: 'error' } },
      },
    },
  });
  Extractor.invoke(config, {
    messageCallback(message) {
      message.handled = true;
      if (message.logLevel !== 'error') return;
      console.error(`${file}: ${message.text}`);
      process.exitCode = 1;
    },
  });
}
