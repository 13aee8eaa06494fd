import { describe, expect, test } from 'vitest';
import { BROWSER, running, SERVERS } from './runtimes.ts';

const message = `{"kind":"message","messageId":"m","role":"user","parts":[
  {"kind":"text","text":"世界"},
  {"kind":"file","file":{"bytes":"AP8=","mimeType":"image/png"}},
  {"kind":"data","data":{"id":9007199254740993}}]}`;

for (const runtime of [...SERVERS, BROWSER]) {
  describe.skipIf(runtime.isMissing)(`on ${runtime.name}`, () => {
    const converter = running(runtime, 'convert.js', () => ({ message }));

    test('the converters work at the top level and in a request', async () => {
      const [early, late] = JSON.parse(await converter.post('/', { message }));
      expect(JSON.parse(early)).toMatchObject({
        role: 'ROLE_USER',
        parts: [{ text: '世界' }, { raw: 'AP8=', mediaType: 'image/png' }, { data: {} }],
      });
      expect(early).toContain('9007199254740993');
      expect(late).toBe(early);
    });
  });
}
