import type { SecurityRequirement } from '../model/card.js';
import { ownError } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import type { HeadInterceptor } from './compose.js';

export type RequirementSource = () => SecurityRequirement[] | undefined | Promise<SecurityRequirement[] | undefined>;

/** Refuses a token that lacks the scopes that the card requires. Other credentials have no scopes. */
export function requiredScopes(getRequirements: RequirementSource): HeadInterceptor {
  return (call, next) => {
    const { issuer, claims } = call.caller ?? {};
    if (!issuer || !claims) return next(call);
    return Promise.resolve(getRequirements()).then((requirements = []) => {
      checkScopes(claims, requirements);
      return next(call);
    });
  };
}

function checkScopes({ scope, scp }: Fields, requirements: SecurityRequirement[]): void {
  const held = [scope ?? scp ?? []].flat().flatMap((item) => String(item).split(' '));
  // A requirement with no scopes, such as an API key's, is no way for a token around the others.
  const scoped = requirements
    .map(({ schemes }) => Object.values(schemes).flatMap(({ list = [] }) => list))
    .filter((scopes) => scopes.length > 0);
  if (scoped.length === 0 || scoped.some((scopes) => scopes.every((name) => held.includes(name)))) return;
  throw ownError(
    'PERMISSION_DENIED',
    `The token lacks a scope. It needs ${scoped.map((scopes) => scopes.join(' and ')).join(', or ')}`,
  );
}
