// A caller that waits for its answer does not know its task's id, and an anonymous one cannot list tasks to find it.
// So an agent hosted here also takes, in CancelTask, the id of the message that began a running task.
// That id must be a secret, which one from an example or a counter is not. The ending marks those that are.
const SECRET_ENDING = 'a2a0';

/** A UUID with 106 random bits. */
export function secretMessageId(): string {
  return crypto.randomUUID().slice(0, -SECRET_ENDING.length) + SECRET_ENDING;
}

export function isSecretMessageId(id: string): boolean {
  return id.endsWith(SECRET_ENDING);
}
