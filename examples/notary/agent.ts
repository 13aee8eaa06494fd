import { type Agent, artifact, type JsonObject, rejected } from 'a2a-interop';
import { Refusal } from './content.ts';
import { Notary } from './notary.ts';
import { ACTIONS, readRequest } from './requests.ts';

let notary: Notary | undefined;

export default {
  card: {
    name: 'Notary',
    description: 'Notarizes records and their completion evidence in an append-only ledger, with proofs',
    defaultOutputModes: ['application/json'],
    skills: ACTIONS.map(({ id, form, description }) => ({
      id,
      name: id,
      description,
      tags: ['notary'],
      examples: [form],
    })),
  },
  exactNumbers: true,
  run({ message, caller }) {
    try {
      const request = readRequest(message.parts);
      notary ??= new Notary('.notary');
      return artifact({ data: notary.answer(request, caller?.id ?? '') as JsonObject }, { name: request.action });
    } catch (error) {
      if (error instanceof Refusal) return rejected(error.message);
      throw error;
    }
  },
} satisfies Agent;
