import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchFolder } from '../support/cli.ts';
import { cardFor, mockAgent } from '../support/mock-agent.ts';

function saved(content) {
  const file = join(scratchFolder(), 'card.json');
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

test('prints the repaired card, and warns of each repair on stderr', async () => {
  const file = saved({
    ...cardFor('0.3', 'https://a.example'),
    skills: ['Cook'],
    'x\u001b[2J': 1,
    signatures: [{ protected: 'a', signature: 'b' }],
  });
  const { status, stdout, stderr } = await runCli(['card', file, '--as', '1.0']);
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    supportedInterfaces: [{ protocolVersion: '0.3' }],
    skills: [{ id: 'Cook' }],
  });
  expect(stdout).not.toContain('signatures');
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringContaining('skills[0]'),
    expect.stringContaining('x\\u001b[2J'),
    expect.stringContaining('signatures'),
  ]);
});

test('reads from a URL, and does not claim 0.3 for an agent that lacks it', async () => {
  const agent = await mockAgent(
    { card: { supportedInterfaces: [{ url: '/a2a', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }] } },
    () => {},
  );
  const { stdout, stderr } = await runCli(['card', agent.url, '--as', '0.3']);
  expect(JSON.parse(stdout)).toMatchObject({ url: `${agent.url}/a2a`, protocolVersion: '1.0' });
  expect(stderr).toContain('a2a-interop gateway');
});

test.each([
  [{ name: 'No endpoint' }, 'names no endpoint'],
  ['{"name": "A",}', 'Invalid JSON'],
])('refuses %j with the reason', async (content, reason) => {
  expect(await runCli(['card', saved(content)])).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining(reason),
  });
});

test('a missing file fails the job, and a wrong shape is wrong usage', async () => {
  expect(await runCli(['card', 'missing.json'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no file missing.json'),
  });
  expect(await runCli(['card', 'missing.json', '--as', '2.0'])).toMatchObject({ status: 2 });
});
