import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readConfig } from '../../src/cli/config/gateway-config.ts';
import { UsageError } from '../../src/cli/usage-error.ts';
import { A2aError } from '../../src/model/errors.ts';
import { OPERATION_NAMES } from '../../src/model/operations.ts';
import { methodOf } from '../../src/node/grpc/methods.ts';
import { readStatus } from '../../src/node/grpc/status.ts';
import { SIGNATURES } from '../../src/wire/codec.ts';
import {
  decode,
  encode,
  parseJson,
  parseWebhook,
  readCard,
  readError,
  stringifyJson,
  writeCard,
  writeError,
} from '../../src/wire/index.ts';
import { readRequest, readResponse, writeRequest, writeResponse } from '../../src/wire/operations.ts';
import { servingOf } from '../../src/wire/serving.ts';
import { VERSIONS } from '../../src/wire/versions.ts';
import { json, SEEDED, shapes10 } from '../support/arbitraries.ts';
import { everyScheme } from '../support/cards.ts';
import { scratchFolder } from '../support/cli.ts';

// Valid input, damaged. For a longer hunt: FUZZ_RUNS=100000 FUZZ_SEED=1 npx vitest run test/faults/fuzz --testTimeout 0
const RUNS = { seed: Number(process.env.FUZZ_SEED ?? SEEDED.seed), numRuns: Number(process.env.FUZZ_RUNS ?? 2000) };
const DIALECTS = ['1.0', '0.3', '0.3-proto'];
const ODD = [
  null,
  '',
  0,
  -1,
  1e300,
  2n ** 70n,
  true,
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
  '__proto__',
  'constructor',
  '\ud800',
  '%',
  '+275760-09-13T00:00:00Z',
];

/** Up to four values replaced, moved, renamed or removed, anywhere inside. */
const damage = fc
  .array(fc.tuple(fc.nat(), fc.nat(), fc.nat(4), fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...ODD) }, json)), {
    minLength: 1,
    maxLength: 4,
  })
  .map((steps) => (value) => {
    const root = { value: parseJson(stringifyJson(value ?? null)) };
    const slotsIn = (holder) =>
      Object.keys(holder).flatMap((key) => [
        [holder, key],
        ...(typeof holder[key] === 'object' && holder[key] ? slotsIn(holder[key]) : []),
      ]);
    const put = (holder, key, item) =>
      Object.defineProperty(holder, key, { value: structuredClone(item), enumerable: true, configurable: true });
    for (const [where, from, kind, odd] of steps) {
      const slots = slotsIn(root);
      const [[holder, key], [otherHolder, otherKey]] = [slots[where % slots.length], slots[from % slots.length]];
      if (kind === 0 && holder !== root) delete holder[key];
      else if (kind === 1) put(holder, key, otherHolder[otherKey]);
      else if (kind === 2 && !Array.isArray(holder)) put(holder, typeof odd === 'string' ? odd : otherKey, holder[key]);
      else put(holder, key, odd);
    }
    return parseJson(stringifyJson(root.value ?? null));
  });

/** Up to four runs of bytes replaced. */
const corruption = (pieces) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(3), pieces), { minLength: 1, maxLength: 4 }).map(
    (steps) => (given) =>
      steps.reduce((bytes, [where, count, piece]) => {
        const at = where % (bytes.length + 1);
        return Buffer.concat([bytes.subarray(0, at), Buffer.from(piece), bytes.subarray(at + count)]);
      }, Buffer.from(given)),
  );
const anyBytes = corruption(fc.uint8Array({ maxLength: 3 }));

/**
 * `check` says whether its damaged input was accepted. More than `share` must be, or refusing everything would pass.
 * Each share is about half of what was measured.
 */
function fuzz(share, arbitraries, check) {
  let accepted = 0;
  fc.assert(
    fc.property(...arbitraries, (...values) => {
      if (check(...values)) accepted++;
    }),
    RUNS,
  );
  expect(accepted / RUNS.numRuns).toBeGreaterThan(share);
}

function typedOnly(work, Type = A2aError) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Type)) throw error;
  }
}

const shaped = fc
  .constantFrom(...Object.keys(shapes10))
  .chain((shape) => fc.tuple(fc.constant(shape), shapes10[shape]));
const SIDES = { request: [writeRequest, readRequest], response: [writeResponse, readResponse] };
const calls = fc
  .tuple(fc.constantFrom(...VERSIONS), fc.constantFrom(...OPERATION_NAMES), fc.constantFrom('request', 'response'))
  .chain(([version, operation, side]) => {
    const shape = SIGNATURES[operation][side];
    return (shapes10[shape] ?? fc.constant(shape === 'card' ? everyScheme : {})).map((value) => ({
      version,
      operation,
      side,
      value,
    }));
  });

/** What one wire has read, every other must be able to write. */
function writeEverywhere({ operation, side }, value) {
  for (const version of VERSIONS) {
    const write = ({ codec }) => SIDES[side][0](codec, operation, value, {});
    const method = methodOf(version, operation);
    typedOnly(() => stringifyJson(write(servingOf(version).jsonRpc) ?? null));
    typedOnly(() => method.proto.encode(method[side], write(servingOf(version).grpc)));
  }
}

/** An undamaged call is read as it was written. */
function expectReadBack({ operation, side, value }, read) {
  const shape = SIGNATURES[operation][side === 'request' ? 'request' : 'result'];
  if (shape === 'card') expect(read).toMatchObject({ name: value.name, provider: value.provider });
  else if (shape in shapes10) expect(encode(shape, read, '1.0')).toEqual(value);
}

test('JSON text is read as JSON.parse reads it, or refused', () => {
  const pieces = fc.constantFrom(
    '"',
    '\\',
    '-',
    '0',
    'e',
    '.',
    '1e999',
    '12345678901234567890',
    '[',
    '}',
    ',',
    ':',
    '',
  );
  const rounded = (value) => JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? Number(item) : item));
  fuzz(0.06, [json, corruption(pieces)], (value, corrupt) => {
    expect(parseJson(stringifyJson(value))).toEqual(value);
    const text = corrupt(stringifyJson(value)).toString();
    const read = typedOnly(() => parseJson(text));
    if (read !== undefined) expect(rounded(read)).toBe(rounded(JSON.parse(text)));
    return read !== undefined;
  });
});

test('damaged requests and answers give only typed errors', () => {
  fuzz(0.15, [calls, fc.constantFrom('jsonRpc', 'rest'), damage], (call, binding, spoil) => {
    const [{ codec }, [write, read]] = [servingOf(call.version)[binding], SIDES[call.side]];
    const reading = (json) => read(codec, call.operation, json, { fromAgent: call.side === 'response' });
    const sound = write(codec, call.operation, call.value, {});
    expectReadBack(call, reading(parseJson(stringifyJson(sound ?? null))));
    const spoiled = spoil(sound);
    const value = typedOnly(() => reading(spoiled));
    if (value) writeEverywhere(call, value);
    return value;
  });
});

test('damaged objects, read in any dialect, give only typed errors', () => {
  const dialects = fc.constantFrom(...DIALECTS);
  fuzz(0.15, [shaped, dialects, dialects, damage], ([shape, value], written, read, spoil) => {
    const sound = encode(shape, value, written);
    expect(encode(shape, decode(shape, sound, written), '1.0')).toEqual(value);
    const spoiled = spoil(sound);
    typedOnly(() => parseWebhook(spoiled));
    return typedOnly(() => DIALECTS.map((dialect) => encode(shape, decode(shape, spoiled, read), dialect)));
  });
});

test('damaged posts to a webhook give only typed errors', () => {
  fuzz(0.15, [shapes10.event, fc.constantFrom('1.0', '0.3'), damage], (event, dialect, spoil) => {
    const sound = encode('event', event, dialect);
    const read = encode('event', parseWebhook(sound), '1.0');
    // A post does not state its version, so 0.3's mark on wrapped data is obeyed in one of 1.0 too.
    if (dialect === '0.3' || !stringifyJson(event).includes('data_part_compat')) expect(read).toEqual(event);
    const spoiled = spoil(sound);
    return typedOnly(() => parseWebhook(spoiled));
  });
});

test('damaged protobuf gives only typed errors', () => {
  fuzz(0.04, [calls, anyBytes], (call, corrupt) => {
    const { version, operation, side } = call;
    const [method, [write, read]] = [methodOf(version, operation), SIDES[side]];
    const decoded = (bytes) => method.proto.decode(method[side], bytes, 128);
    const reading = (bytes) => read(servingOf(version).grpc.codec, operation, decoded(bytes), {});
    const encoded = (value) =>
      method.proto.encode(method[side], write(servingOf(version).grpc.codec, operation, value, {}));
    const sound = encoded(call.value);
    // Protobuf rounds big integers and drops defaults, so what must come back is what it could hold.
    expect(decoded(encoded(reading(sound)))).toEqual(decoded(sound));
    const bytes = corrupt(sound);
    const value = typedOnly(() => reading(bytes));
    if (value) writeEverywhere(call, value);
    // Details that make no sense must not hide the status.
    const error = readStatus({ code: 16, text: 'Who?', details: bytes, headers: {} }, operation, false);
    expect([error instanceof A2aError, error.code, error.message]).toEqual([true, 'UNAUTHENTICATED', 'Who?']);
    expect(readStatus({ code: 9, text: '', details: bytes, headers: {} }, operation, false)).toBeInstanceOf(A2aError);
    return value;
  });
});

test('damaged cards give only typed errors', () => {
  const layouts = ['1.0', '0.3', 'hybrid'];
  const supportedInterfaces = VERSIONS.map(({ id }) => ({
    url: 'https://agent.example/',
    protocolBinding: 'JSONRPC',
    protocolVersion: id,
  }));
  const card = { ...everyScheme, supportedInterfaces };
  for (const layout of layouts) {
    const sound = writeCard(card, layout);
    expect(writeCard(readCard(sound).card, layout)).toEqual(sound);
  }
  fuzz(0.5, [fc.constantFrom(...layouts), damage], (layout, spoil) => {
    const spoiled = spoil(writeCard(card, layout));
    const reading = typedOnly(() => readCard(spoiled, { baseUrl: 'https://agent.example/' }));
    if (!reading) return false;
    for (const other of layouts) typedOnly(() => stringifyJson(writeCard(reading.card, other)));
    writeEverywhere({ operation: 'getExtendedAgentCard', side: 'response' }, reading.card);
    return true;
  });
});

test('a damaged error is still read as an error', () => {
  const [versions, bindings] = [fc.constantFrom('0.3', '1.0'), fc.constantFrom('JSONRPC', 'HTTP+JSON')];
  fuzz(0.2, [versions, bindings, damage], (version, binding, spoil) => {
    const sound = writeError(new A2aError('TASK_NOT_FOUND', 'No such task'), version, binding);
    expect(readError(sound)).toMatchObject({ code: 'TASK_NOT_FOUND', message: 'No such task' });
    const error = readError(spoil(sound));
    for (const { id } of VERSIONS) expect(writeError(error, id).code).toBeTypeOf('number');
    return error.code === 'TASK_NOT_FOUND';
  });
});

test('a damaged configuration gives only errors of usage', () => {
  const file = join(scratchFolder(), 'gateway.yaml');
  const sample = `port: 8080
agents:
  one: &one
    url: https://one.example
    version: 1.0
    headers: { X-Key: "k" }
    allowOrigin: [https://two.example]
  two:
    <<: *one
    path: /two
`;
  const pieces = fc.constantFrom(
    ...'\n\t :-[]{}&*!|>#"?%',
    '  ',
    '*one',
    '<<: ',
    '${',
    '__proto__',
    '!!binary ',
    '!!set ',
    '"\\ud800": ',
    '---\n',
    '',
  );
  function reading(text) {
    writeFileSync(file, text);
    const command = new Command().option('--port <number>');
    return { agents: Object.fromEntries(readConfig(file, command)), ...command.opts() };
  }
  const agent = {
    source: 'https://one.example',
    version: '1.0',
    headers: { 'X-Key': 'k' },
    allowOrigins: ['https://two.example'],
  };
  expect(reading(sample)).toEqual({ port: '8080', agents: { '/a2a/one': agent, '/two': agent } });
  fuzz(0.015, [corruption(pieces)], (corrupt) => typedOnly(() => reading(corrupt(sample)), UsageError));
});

test.each(['agents: &a\n  one: *a\n', 'agents:\n  one: &a [*a]\n'])(
  'a configuration that holds itself is refused: %j',
  (text) => {
    const file = join(scratchFolder(), 'gateway.yaml');
    writeFileSync(file, text);
    expect(() => readConfig(file, new Command())).toThrow('is an alias of itself');
  },
);
