import { expect, test } from 'vitest';
import { convert, decode, parseWebhook } from '../../src/wire/index.ts';
import { status03, status10, task03, task10 } from '../support/mock-agent.ts';

test.each([
  [
    'part',
    { data: [1] },
    { kind: 'data', data: { value: [1] }, metadata: { data_part_compat: true } },
    { data: { data: { value: [1] } }, metadata: { data_part_compat: true } },
  ],
  [
    'part',
    { data: null },
    { kind: 'data', data: { value: null }, metadata: { data_part_compat: true } },
    { data: { data: { value: null } }, metadata: { data_part_compat: true } },
  ],
  ['part', { data: { value: 1 } }, { kind: 'data', data: { value: 1 } }, { data: { data: { value: 1 } } }],
  [
    'part',
    { text: '', mediaType: 'a/b' },
    { kind: 'text', text: '', metadata: { 'a2a-interop': { mediaType: 'a/b' } } },
    { text: '', metadata: { 'a2a-interop': { mediaType: 'a/b' } } },
  ],
  [
    'part',
    { raw: 'AA==', filename: 'f' },
    { kind: 'file', file: { bytes: 'AA==', name: 'f' } },
    { file: { fileWithBytes: 'AA==', name: 'f' } },
  ],
  [
    'event',
    status10('CANCELED'),
    status03('canceled', true),
    { statusUpdate: { ...status10('CANCELLED').statusUpdate, final: true } },
  ],
  [
    'pushConfig',
    { taskId: 't', id: 'p', url: 'u' },
    { taskId: 't', pushNotificationConfig: { id: 'p', url: 'u' } },
    { name: 'tasks/t/pushNotificationConfigs/p', pushNotificationConfig: { id: 'p', url: 'u' } },
  ],
  [
    'getPushConfigRequest',
    { taskId: 't', id: 'p' },
    { id: 't', pushNotificationConfigId: 'p' },
    { name: 'tasks/t/pushNotificationConfigs/p' },
  ],
  ['listPushConfigsRequest', { taskId: 't' }, { id: 't' }, { parent: 'tasks/t' }],
])('the %s %j in both shapes of 0.3', (shape, json, asJsonRpc, asProto) => {
  expect(convert(shape, json, { from: '1.0', to: '0.3' })).toStrictEqual(asJsonRpc);
  expect(convert(shape, json, { from: '1.0', to: '0.3-proto' })).toStrictEqual(asProto);
});

test.each([
  ['2026-03-01T10:00:00.123456+02:00', '2026-03-01T08:00:00.123456Z'],
  ['2026-03-31T10:00:00', '2026-03-31T10:00:00Z'],
  ['2026-02-30T10:00:00Z', undefined],
  ['yesterday', undefined],
])('the timestamp %s becomes %s', (timestamp, expected) => {
  const losses = [];
  const task = decode('task', task03('working', { status: { state: 'working', timestamp } }), '0.3', {
    onLoss: (loss) => losses.push(loss),
  });
  expect([task.status.timestamp, losses]).toEqual([expected, expected ? [] : ['timestamp']]);
});

test.each([
  [
    'pushConfig',
    { pushNotificationConfig: { url: 'u', authentication: { schemes: ['Bearer', 'Basic'] } } },
    '0.3',
    '1.0',
    'push-auth-schemes',
  ],
  ['getTaskRequest', { id: 't', metadata: { a: 1 } }, '0.3', '1.0', 'request-metadata'],
  ['cancelTaskRequest', { id: 't', metadata: { a: 1 } }, '1.0', '0.3-proto', 'request-metadata'],
  ['getTaskRequest', { id: 't', tenant: 'acme' }, '1.0', '0.3', 'tenant'],
  ['event', { message: { messageId: 'm', parts: [{ text: 'a' }] } }, '1.0', '0.3', 'role'],
])('the %s %j from %s to %s reports %s', (shape, json, from, to, loss) => {
  const losses = [];
  convert(shape, json, { from, to, onLoss: (lost) => losses.push(lost) });
  expect(losses).toEqual([loss]);
});

test('a webhook of either version reads the same', () => {
  for (const body of [task03(), JSON.stringify({ task: task10() }), Buffer.from(JSON.stringify(task03()))])
    expect(parseWebhook(body)).toEqual({ task: task10() });
  expect(parseWebhook(status10('WORKING'))).toEqual(status10('WORKING'));
  expect(() => parseWebhook({ hello: 1 })).toThrow('must be a task, a message');
});
