import { AgentCard } from 'a2a-sdk-1';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCard, writeCard } from '../../src/wire/index.ts';
import { json, SEEDED } from '../support/arbitraries.ts';
import { base03, base10, everyScheme, oauth, URL, wire } from '../support/cards.ts';

test.each(['0.3', '1.0', 'hybrid'])('a card with every scheme survives the %s shape, needing no repair', (layout) => {
  expect(readCard(writeCard(readCard(everyScheme).card, layout))).toEqual({
    card: everyScheme,
    repairs: [],
    unknownFields: {},
    versionInDoubt: false,
  });
});

test("the stock SDK's codec keeps all of the 1.0 shape, and its leaked form is read", () => {
  const inMemory = AgentCard.fromJSON(writeCard(readCard(everyScheme).card, '1.0'));
  expect(AgentCard.toJSON(inMemory)).toEqual(everyScheme);
  expect(readCard(JSON.parse(JSON.stringify(inMemory))).card.securitySchemes).toEqual(everyScheme.securitySchemes);
});

test.each([
  ['no version', { ...base03, protocolVersion: undefined }, { supportedInterfaces: [wire('0.3')] }],
  ['a 0.2 version', { ...base03, protocolVersion: '0.2.9' }, { supportedInterfaces: [wire('0.3')] }],
  ['a 0.3 layout that claims 1.0', { ...base03, protocolVersion: '1.0' }, { supportedInterfaces: [wire('1.0')] }],
  [
    'a patch version and a binding named HTTP',
    { ...base10, supportedInterfaces: [wire('1.0.0', 'HTTP')] },
    { supportedInterfaces: [wire('1.0', 'HTTP+JSON')] },
  ],
  [
    'invented interface keys',
    {
      ...base10,
      supportedInterfaces: [
        { url: URL, protocol: 'JSON-RPC 2.0', binding: 'A2A' },
        { url: `${URL}/.well-known/agent.json` },
      ],
    },
    { supportedInterfaces: [wire('1.0')] },
  ],
  ['a relative URL', { ...base03, url: '/a2a' }, { supportedInterfaces: [wire('0.3')] }],
  [
    'snake_case',
    { ...base03, capabilities: { push_notifications: 'true' } },
    { capabilities: { pushNotifications: true } },
  ],
  [
    'skills as text',
    { ...base03, skills: ['Cook'] },
    { skills: [{ id: 'Cook', name: 'Cook', description: 'Cook', tags: ['Cook'] }] },
  ],
  [
    'examples as objects',
    { ...base03, skills: [{ ...base03.skills[0], examples: [{ a: 1 }] }] },
    { skills: [{ examples: ['{"a":1}'] }] },
  ],
  ['capabilities as a list', { ...base03, capabilities: ['chat'], version: 2 }, { capabilities: {}, version: '2' }],
  [
    'the authentication of 0.1',
    { ...base03, authentication: { schemes: ['Bearer'] } },
    { securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } } } },
  ],
  [
    'two OAuth flows',
    {
      ...base03,
      securitySchemes: {
        o: { type: 'oauth2', flows: { password: { tokenUrl: URL }, clientCredentials: { tokenUrl: URL } } },
      },
      security: [{ o: ['a'] }],
    },
    {
      securitySchemes: { o: oauth({ clientCredentials: { scopes: {} } }), 'o-password': oauth({ password: {} }) },
      securityRequirements: [{ schemes: { o: { list: ['a'] } } }, { schemes: { 'o-password': { list: ['a'] } } }],
    },
  ],
])('a card with %s is repaired, with a warning', (_name, given, expected) => {
  const { card, repairs } = readCard(given, { baseUrl: 'https://agent.example/.well-known/agent-card.json' });
  expect(card).toMatchObject(expected);
  expect(repairs).not.toEqual([]);
  expect(readCard(writeCard(card, '1.0')).repairs).toEqual([]);
});

test.each([
  [[], 'not a JSON object'],
  [{ ...base03, url: undefined }, 'neither url nor supportedInterfaces'],
  [{ ...base03, url: '{{BASE}}/a2a' }, 'url is not a URL'],
  [{ ...base03, url: 'file:///etc/passwd' }, 'url is not a URL'],
  [{ ...base03, url: '/a2a' }, 'url is relative'],
  [{ type: 'https://eips.example/eip-8004#registration-v1', services: [] }, 'not an A2A card'],
])('the card %# is refused: %s', (given, reason) => {
  expect(() => readCard(given)).toThrow(reason);
});

test('whatever stands in any one field, the result is a valid card or a typed refusal', () => {
  const paths = (value, path = []) =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[...path, key], ...paths(value[key], [...path, key])])
      : [];
  const hybrid = writeCard(everyScheme, 'hybrid');
  const mutation = fc
    .constantFrom(everyScheme, hybrid)
    .chain((card) => fc.tuple(fc.constant(card), fc.constantFrom(...paths(card)), json));
  fc.assert(
    fc.property(mutation, ([card, path, value]) => {
      const broken = structuredClone(card);
      path.slice(0, -1).reduce((holder, key) => holder[key], broken)[path.at(-1)] = value;
      let repaired;
      try {
        repaired = readCard(broken).card;
      } catch (error) {
        return error.code === 'INVALID_AGENT_CARD';
      }
      expect(
        readCard(writeCard(repaired, '1.0')).repairs.filter((repair) => !repair.includes('does not define')),
      ).toEqual([]);
      return true;
    }),
    { ...SEEDED, numRuns: 1500 },
  );
});
