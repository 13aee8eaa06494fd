import { omit, withoutEmptyValues } from '../../model/fields.js';
import { canonicalJson } from '../../model/json/canonical.js';
import type { Fields } from '../../model/json.js';
import { escapeLikePython } from '../../peers/python-sdk.js';
import { servingOf } from '../serving.js';
import { VERSIONS } from '../versions.js';

// No two SDKs sign the same bytes of a card.
// https://github.com/a2aproject/A2A/blob/v1.0.1/docs/specification.md#84-agent-card-signing

/** The text that each known signer would sign for a card, with the form that it is of. Fullest first, no two alike. */
export function signedPayloads(json: Fields): Map<string, Fields> {
  const unsigned = omit(json, 'signatures');
  const forms = [
    unsigned,
    (withoutEmptyValues(unsigned) ?? {}) as Fields,
    ...VERSIONS.flatMap((version) => servingOf(version).signedForms(unsigned)),
  ];
  const payloads = new Map<string, Fields>();
  for (const form of forms) {
    const text = canonicalJson(form);
    for (const payload of [text, escapeLikePython(text)]) if (!payloads.has(payload)) payloads.set(payload, form);
  }
  return payloads;
}
