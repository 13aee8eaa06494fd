import type { InMemoryRunner, RunConfig } from '@google/adk';
import { fromAdk, toA2a } from 'a2a-interop';

declare const runner: InMemoryRunner;
declare const runConfig: RunConfig;

toA2a(
  fromAdk(runner, {
    runConfig,
    userId: ({ caller, conversationKey }) => caller?.id ?? conversationKey,
    sendsArtifact: (filename) => filename.endsWith('.pdf'),
  }),
);
