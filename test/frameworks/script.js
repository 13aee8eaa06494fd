// What every scripted model says. python/script.py is the same in Python.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const ANSWER = 'It is very very good.';
export const PICTURE = 'https://pictures.invalid/one.jpg';

/** The answer, given the user's texts so far and the bytes of their files. */
export function answerTo(prompts, files = []) {
  if (files.length) return `The file is ${createHash('sha256').update(files.at(-1)).digest('hex')}`;
  return prompts.at(-1) === 'recall' ? `You said ${prompts[0]}` : ANSWER;
}

/** Yields the answer word by word. */
export async function* chunks(prompts, files, pauseMs = 5) {
  for (const [index, word] of answerTo(prompts, files).match(/\S+ ?/g).entries()) {
    if (index === 2 && prompts.at(-1) === 'fail') throw new Error('The model broke');
    if (index === 2 && prompts.at(-1) === 'wait') {
      // Frameworks look for a cancellation between chunks, so this must not just sleep.
      for (let beat = 0; beat < 300; beat++) yield await sleep(200, '. ');
    }
    yield word;
    await sleep(pauseMs);
  }
}
