import type { Authenticate } from '../../model/caller.js';
import type { AgentCard } from '../../model/card.js';

type CardSecurityFields = Pick<AgentCard, 'securitySchemes' | 'securityRequirements'>;

/** What a card says of security: its own, plus the schemes of `authenticate`. By default any one scheme will do. */
export function describeSecurity(
  authenticate: Authenticate | undefined,
  own: CardSecurityFields = {},
): CardSecurityFields {
  const securitySchemes = { ...authenticate?.securitySchemes, ...own.securitySchemes };
  const names = Object.keys(securitySchemes);
  if (names.length === 0) return { securitySchemes: undefined, securityRequirements: own.securityRequirements };
  const anyScheme = names.map((name) => ({ schemes: { [name]: { list: [] } } }));
  return { securitySchemes, securityRequirements: own.securityRequirements ?? anyScheme };
}

export function declaresSecurity({ securitySchemes, securityRequirements, skills = [] }: Partial<AgentCard>): boolean {
  return Boolean(securitySchemes || securityRequirements || skills.some((skill) => skill.securityRequirements));
}

/** The card without mutual TLS, and without the requirements that need it. */
export function withoutMutualTls(card: AgentCard): AgentCard {
  const schemes = Object.entries(card.securitySchemes ?? {});
  const names = schemes.filter(([, scheme]) => scheme.mtlsSecurityScheme).map(([name]) => name);
  if (names.length === 0) return card;
  const without = <T extends Pick<AgentCard, 'securityRequirements'>>(holder: T): T => {
    const left = holder.securityRequirements?.filter(({ schemes }) =>
      names.every((name) => !Object.hasOwn(schemes, name)),
    );
    return { ...holder, securityRequirements: left?.length ? left : undefined };
  };
  const securitySchemes = Object.fromEntries(schemes.filter(([name]) => !names.includes(name)));
  return { ...without(card), securitySchemes, skills: card.skills.map(without) };
}
