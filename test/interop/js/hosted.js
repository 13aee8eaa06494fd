import scripted from '../../fixtures/scripted.js';
import { digest } from './harness.js';

/** The scripted agent for `serve`, which like the other peers follows its echo with each file's digest. */
export default {
  ...scripted,
  run({ message, task, signal }) {
    const digests = message.parts
      .filter(({ raw }) => raw)
      .map(({ raw }) => ({ text: digest(Buffer.from(raw, 'base64')) }));
    return scripted.run({ message: { ...message, parts: [...message.parts, ...digests] }, task, signal });
  },
};
