const FINAL = /COMPLETED|FAILED|CANCELED/;
const textOf = (artifacts = []) => artifacts.flatMap(({ parts }) => parts.map(({ text }) => text)).join('');
const countTo = (count) => Array.from({ length: count }, (_, number) => `${number} `).join('');

/** All that callers and webhooks were told, to compare with what is stored in the end. */
export class Ledger {
  retries = 0;
  /** By task id. */
  told = new Map();
  #taskOfMessage = new Map();
  #contradictions = [];
  #awaitingWebhook = new Set();
  #notified = new Set();

  /** Takes the events of one answer, which is to `message` if that is given. */
  listener(message) {
    let text = '';
    return ({ task, statusUpdate, artifactUpdate }) => {
      const id = task?.id ?? (statusUpdate ?? artifactUpdate).taskId;
      const told = this.#toldOf(id);
      text = task ? textOf(task.artifacts) : text + textOf(artifactUpdate && [artifactUpdate.artifact]);
      told.texts.add(text);
      told.states.add((task ?? statusUpdate)?.status.state);
      if (!message) return;
      const { messageId } = message;
      told.messageIds.add(messageId);
      if ((this.#taskOfMessage.get(messageId) ?? id) !== id) this.#contradictions.push(`${messageId} has two tasks`);
      this.#taskOfMessage.set(messageId, id);
    };
  }

  expectWebhook(id) {
    if (!this.#notified.has(id)) this.#awaitingWebhook.add(id);
  }

  hearWebhook({ task, statusUpdate }) {
    const state = (task ?? statusUpdate)?.status.state;
    if (!FINAL.test(state)) return;
    const id = task?.id ?? statusUpdate.taskId;
    this.#toldOf(id).states.add(state);
    this.#notified.add(id);
    this.#awaitingWebhook.delete(id);
  }

  get awaitingWebhook() {
    return [...this.#awaitingWebhook];
  }

  /** `tasks` are all that are stored, `runs` are the agent's notes, and `killed` has the ids of killed processes. */
  judge(tasks, runs, killed) {
    const stored = new Map(tasks.map((task) => [task.id, task]));
    const lastRunner = new Map(runs.map(({ messageId, pid }) => [messageId, pid]));
    const seen = new Set();
    const withState = (pattern) => tasks.filter(({ status }) => pattern.test(status.state));
    // A process may be killed between saving a message and running it.
    const isExcused = ({ history }) => killed.has(lastRunner.get(lastMessage(history).messageId) ?? [...killed][0]);
    const isWhole = ({ history, artifacts }) =>
      textOf(artifacts) === countTo(Number.parseInt(lastMessage(history).parts[0].text, 10));
    return {
      lost: [
        ...[...this.told].flatMap(([id, told]) => lossesOf(told, stored.get(id)).map((what) => `${id}: ${what}`)),
        ...withState(/COMPLETED/).flatMap((task) => (isWhole(task) ? [] : `${task.id}: its answer is not whole`)),
        ...this.awaitingWebhook.map((id) => `${id}: its webhook never heard the end`),
      ],
      stuck: withState(/SUBMITTED|WORKING/).map(({ id }) => id),
      ranTwice: [
        ...runs.flatMap(({ messageId }) => (seen.size === seen.add(messageId).size ? messageId : [])),
        ...this.#contradictions,
      ],
      failedNeedlessly: withState(/FAILED/).flatMap((task) =>
        isExcused(task) ? [] : `${task.id}: ${task.status.message?.parts[0].text}`,
      ),
    };
  }

  #toldOf(id) {
    if (!this.told.has(id)) this.told.set(id, { texts: new Set(), states: new Set(), messageIds: new Set() });
    return this.told.get(id);
  }
}

const lastMessage = (history) => history.findLast(({ role }) => role === 'ROLE_USER');

function lossesOf({ texts, states, messageIds }, task) {
  if (!task) return ['the task'];
  return [
    ...[...texts].filter((text) => !textOf(task.artifacts).startsWith(text)).map((text) => `the text "${text}"`),
    ...[...states].filter((state) => FINAL.test(state) && state !== task.status.state),
    ...[...messageIds].filter((id) => !task.history.some(({ messageId }) => messageId === id)),
  ];
}
