interface Member {
  id: string;
  scope: string;
  context: string;
  updatedAt: number;
}

/** The memory store's tasks by their context, each context's in the order of their statuses. */
export class ContextIndex {
  readonly #members = new Map<string, Member[]>();

  add(member: Member): void {
    const members = this.#members.get(keyOf(member));
    if (!members) this.#members.set(keyOf(member), [member]);
    else members.splice(members.findLastIndex(({ updatedAt }) => updatedAt <= member.updatedAt) + 1, 0, member);
  }

  /** Puts a member in its place again, after a change. */
  move(member: Member): void {
    const members = this.#members.get(keyOf(member)) ?? [];
    if (members.length === 1) return;
    members.splice(members.lastIndexOf(member), 1);
    this.add(member);
  }

  remove(member: Member): void {
    const members = this.#members.get(keyOf(member)) ?? [];
    if (members.length === 1) this.#members.delete(keyOf(member));
    else members.splice(members.indexOf(member), 1);
  }

  latest(scope: string, context: string, limit: number): string[] {
    const members = this.#members.get(keyOf({ scope, context })) ?? [];
    return members
      .slice(Math.max(0, members.length - limit))
      .map(({ id }) => id)
      .reverse();
  }
}

function keyOf({ scope, context }: Pick<Member, 'scope' | 'context'>): string {
  return `${scope} ${context}`;
}
