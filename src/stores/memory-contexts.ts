interface Member {
  id: string;
  scope: string;
  context: string;
  updatedAt: number;
}

/** The memory store's tasks by their context, each context's in the order of their statuses. */
export class ContextIndex {
  /** By scope, and then by context. Joining the two into one key would cost more than a second map does. */
  readonly #scopes = new Map<string, Map<string, Member[]>>();

  add(member: Member): void {
    let contexts = this.#scopes.get(member.scope);
    if (!contexts) {
      contexts = new Map();
      this.#scopes.set(member.scope, contexts);
    }
    const members = contexts.get(member.context);
    if (!members) contexts.set(member.context, [member]);
    else members.splice(members.findLastIndex(({ updatedAt }) => updatedAt <= member.updatedAt) + 1, 0, member);
  }

  /** Puts a member in its place again, after a change. */
  move(member: Member): void {
    const members = this.#membersOf(member.scope, member.context);
    if (members.length === 1) return;
    members.splice(members.lastIndexOf(member), 1);
    this.add(member);
  }

  remove(member: Member): void {
    const contexts = this.#scopes.get(member.scope);
    const members = contexts?.get(member.context) ?? [];
    if (members.length > 1) members.splice(members.indexOf(member), 1);
    else contexts?.delete(member.context);
    if (contexts?.size === 0) this.#scopes.delete(member.scope);
  }

  latest(scope: string, context: string, limit: number): string[] {
    const members = this.#membersOf(scope, context);
    return members
      .slice(Math.max(0, members.length - limit))
      .map(({ id }) => id)
      .reverse();
  }

  #membersOf(scope: string, context: string): Member[] {
    return this.#scopes.get(scope)?.get(context) ?? [];
  }
}
