import * as ai from 'ai-7';
import { MockLanguageModelV4 } from 'ai-7/test';
import { describeAiSdk } from './ai-sdk-suite.ts';

// test/resilience/ai-sdk.test.ts runs the same on version 6.
describeAiSdk({ major: 7, ai, Model: MockLanguageModelV4, fileData: (data) => ({ type: 'data', data }) });
