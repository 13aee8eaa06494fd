import { mockAgent } from '../support/mock-agent.ts';

const textOf = ({ parts }) => parts.map(({ text }) => text).join('');

/**
 * A 1.0 agent that scopes nothing. It numbers its tasks and contexts 1, 2, 3, takes a repeated message id for a retry,
 * ignores the filters of ListTasks, finds a webhook by its id alone, and answers with all that its context has heard.
 */
export async function carelessAgent(options = {}) {
  let tasks = [];
  let webhooks = [];
  let byMessage = new Map();
  const setState = (task, state) => {
    task.status = { state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() };
    return task;
  };
  const find = (id) => tasks.find((task) => task.id === id);

  function send({ message, configuration }) {
    if (byMessage.has(message.messageId)) return byMessage.get(message.messageId);
    const id = String(tasks.length + 1);
    const task = find(message.taskId) ?? { id, contextId: message.contextId ?? id, history: [] };
    if (task.id === id) tasks.push(task);
    byMessage.set(message.messageId, task);
    task.history.push({ ...message, taskId: task.id, contextId: task.contextId });
    const heard = tasks
      .filter((other) => other.contextId === task.contextId || message.referenceTaskIds?.includes(other.id))
      .flatMap(({ history }) => history.map(textOf));
    task.artifacts = [{ artifactId: 'answer', parts: [{ text: heard.join(' | ') }] }];
    const inline = configuration?.taskPushNotificationConfig;
    if (inline) webhooks.push({ ...inline, taskId: task.id });
    return setState(task, { ask: 'INPUT_REQUIRED', wait: 'WORKING' }[textOf(message).split(' ')[0]] ?? 'COMPLETED');
  }

  const methods = {
    SendMessage: (params) => ({ task: send(params) }),
    SendStreamingMessage: (params) => ({ task: send(params) }),
    GetTask: ({ id }) => find(id),
    SubscribeToTask: ({ id }) => find(id) && { task: find(id) },
    CancelTask: ({ id }) => find(id) && setState(find(id), 'CANCELED'),
    ListTasks: () => ({ tasks, nextPageToken: 'more', pageSize: 50, totalSize: tasks.length }),
    CreateTaskPushNotificationConfig: (config) => webhooks[webhooks.push(config) - 1],
    GetTaskPushNotificationConfig: ({ id }) => webhooks.find((config) => config.id === id),
    ListTaskPushNotificationConfigs: () => ({ configs: webhooks }),
    DeleteTaskPushNotificationConfig: ({ taskId }) => {
      webhooks = webhooks.filter((config) => config.taskId !== taskId);
      return {};
    },
  };
  const agent = await mockAgent(options, (call) => {
    const result = (methods[call.method] ?? ((params) => ({ echo: params })))(call.params);
    if (!result) return call.error({ code: -32001, message: 'Task not found' });
    return /Stream|Subscribe/.test(call.method) ? call.stream([result]) : call.result(result);
  });
  return {
    ...agent,
    finish: (id, state = 'COMPLETED') => setState(find(id), state),
    restart() {
      [tasks, webhooks, byMessage] = [[], [], new Map()];
    },
  };
}
