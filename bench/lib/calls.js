import { randomBytes, randomUUID } from 'node:crypto';

// The calls that the benchmarks make, written by hand for each wire so that none depends on the code under test.

const METHODS = {
  '1.0': { send: 'SendMessage', stream: 'SendStreamingMessage' },
  0.3: { send: 'message/send', stream: 'message/stream' },
};

export const file = (megabytes) => ({
  raw: randomBytes(megabytes * 1e6).toString('base64'),
  mediaType: 'application/pdf',
});

function partOn({ version, binding }, part) {
  if (version === '1.0') return part;
  const { text, raw, data, mediaType: mimeType } = part;
  if (binding === 'JSONRPC')
    return raw ? { kind: 'file', file: { bytes: raw, mimeType } } : { kind: data ? 'data' : 'text', text, data };
  return raw ? { file: { fileWithBytes: raw, mimeType } } : data ? { data: { data } } : { text };
}

export function messageCall(
  { version, binding = 'JSONRPC' },
  kind,
  parts,
  {
    expect = version === '0.3' && binding === 'JSONRPC' ? '"completed"' : 'STATE_COMPLETED',
    contextId,
    taskId,
    dataJson,
    ...rest
  } = {},
) {
  const written = parts.map((part) => partOn({ version, binding }, typeof part === 'string' ? { text: part } : part));
  const isProto03 = version === '0.3' && binding !== 'JSONRPC';
  const message =
    version === '1.0' || isProto03
      ? { messageId: 'ID', role: 'ROLE_USER', [isProto03 ? 'content' : 'parts']: written }
      : { kind: 'message', messageId: 'ID', role: 'user', parts: written };
  Object.assign(message, { contextId, taskId });
  const json =
    binding === 'JSONRPC'
      ? { jsonrpc: '2.0', id: 1, method: METHODS[version][kind], params: { message } }
      : { message };
  const text = JSON.stringify(json).replace('"ID"', `"${'0'.repeat(36)}"`);
  // Data that would take seconds to build as objects comes as JSON, and takes the place of 'DATA'.
  const bytes = Buffer.from(dataJson ? text.replace('"DATA"', () => dataJson) : text);
  const idAt = bytes.indexOf('0'.repeat(36));
  const body = () => {
    const copy = Buffer.from(bytes);
    copy.write(randomUUID(), idAt);
    return copy;
  };
  return {
    version,
    path: binding === 'JSONRPC' ? '/' : `${isProto03 ? '/v1' : ''}/message:${kind}`,
    body,
    expect,
    ...rest,
  };
}

export const SMALL = ['What will the weather be in Lisbon over the coming weekend?'];

export const rpcCall = (version, method, params, expect) => ({
  version,
  body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  expect,
});
