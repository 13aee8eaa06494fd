import type { Part } from 'a2a-interop';
import { z } from 'zod';
import { exact, Refusal } from './content.ts';

export const ACTIONS = [
  {
    id: 'notarize',
    form: '{"action":"notarize","record":{},"parties":["optional"]}',
    description: 'Adds a record, and gives its id and a signed receipt',
  },
  {
    id: 'evidence',
    form: '{"action":"evidence","recordId":"","evidence":{}}',
    description: 'Adds completion evidence: that data, attached files, or both',
  },
  {
    id: 'read',
    form: '{"action":"read","recordId":""}',
    description: 'Gives a record and its evidence, with proofs that verify offline',
  },
  { id: 'key', form: '{"action":"key"}', description: 'Gives the public key' },
  {
    id: 'consistency',
    form: '{"action":"consistency","from":1,"to":2}',
    description: 'Proves that the checkpoint of size "to" (default: the latest) extends that of size "from"',
  },
];

const size = z.int().positive();
const present = z.unknown().refine((value) => value != null, 'is required');
const REQUEST = z.discriminatedUnion('action', [
  z.strictObject({
    action: z.literal('notarize'),
    record: present,
    parties: z.array(z.string().min(1).max(256)).max(100).default([]),
  }),
  z.strictObject({ action: z.literal('evidence'), recordId: z.string(), evidence: z.unknown().optional() }),
  z.strictObject({ action: z.literal('read'), recordId: z.string() }),
  z.strictObject({ action: z.literal('key') }),
  z.strictObject({ action: z.literal('consistency'), from: size, to: size.optional() }),
]);

export type Request = z.infer<typeof REQUEST>;

/** In the result, `evidence` is `{ data, files }`: what the data part gave, and what was attached. */
export function readRequest(parts: Part[]): Request {
  const [first, ...others] = parts.filter(({ data }) => data !== undefined);
  if (!first || others.length > 0) throw misuse('Send one data part');
  const { data: request, error } = REQUEST.safeParse(exact(first.data));
  if (error)
    throw misuse(error.issues.map(({ path, message }) => `${path.join('.') || 'request'}: ${message}`).join('; '));

  const attached = parts.filter((part) => part !== first);
  if (attached.some(({ raw }) => raw === undefined || request.action !== 'evidence'))
    throw misuse('Only evidence takes other parts, and only files sent as bytes: what lies behind a URL can change');
  if (request.action !== 'evidence') return request;
  if (request.evidence == null && attached.length === 0)
    throw misuse('There is no evidence: give data, or attach files');

  const files = attached.map(({ raw = '', filename, mediaType }) => ({
    filename: filename ?? '',
    mediaType: mediaType ?? '',
    base64: Buffer.from(raw, 'base64').toString('base64'),
  }));
  return { ...request, evidence: { ...(request.evidence != null && { data: request.evidence }), files: exact(files) } };
}

function misuse(problem: string): Refusal {
  const accepted = ACTIONS.map(({ form, description }) => `${form}  ${description}`);
  return new Refusal([`${problem}. The notary accepts one data part, of:`, ...accepted].join('\n'));
}
