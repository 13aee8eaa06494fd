import type { Fields } from '../../model/json.js';
import { canonicalJson } from '../canonical.js';
import { VERSIONS } from '../versions.js';
import { pruned, without } from './signed-forms.js';

/** The text that each known signer would sign for a card, with the form that it is of. Fullest first, no two alike. */
export function signedPayloads(json: Fields): Map<string, Fields> {
  const unsigned = without(json, 'signatures');
  const forms = [
    unsigned,
    (pruned(unsigned) ?? {}) as Fields,
    ...VERSIONS.flatMap(({ card }) => card.signedForms(unsigned)),
  ];
  const payloads = new Map<string, Fields>();
  for (const form of forms) {
    const text = canonicalJson(form);
    // Python escapes whatever is not ASCII.
    const escaped = text.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
    for (const payload of [text, escaped]) if (!payloads.has(payload)) payloads.set(payload, form);
  }
  return payloads;
}
