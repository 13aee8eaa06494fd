import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { closing } from './mock-agent.ts';

function findChromium() {
  try {
    return execFileSync('sh', ['-c', 'command -v chromium || command -v google-chrome'], { encoding: 'utf8' }).trim();
  } catch {
    return undefined;
  }
}

/** Without it, the tests of pages are skipped. */
export const CHROMIUM = findChromium();

/** Opens `url`. `requests` are all that the page has loaded. */
export async function visit(url) {
  const browser = closing(await chromium.launch({ executablePath: CHROMIUM }));
  const page = await browser.newPage();
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, requests };
}
