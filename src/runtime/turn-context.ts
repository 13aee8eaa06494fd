import type { RunContext } from '../model/agent.js';
import type { SendCall } from '../model/call.js';
import { withTaskIds } from '../model/events.js';
import { copyJson } from '../model/json.js';
import { type Message, type Task, textOf } from '../model/task.js';
import { MODEL_VERSION } from '../wire/versions.js';
import type { Turn } from './turn.js';

/** What `run` is handed. Nothing in it is shared with the stored task, so an agent may change it. */
export class TurnContext implements RunContext {
  readonly message;
  readonly text;
  task: Task | undefined;
  readonly taskId;
  readonly contextId;
  readonly caller;
  readonly tenant;
  readonly configuration;
  readonly metadata;
  readonly version;
  declare readonly signal: AbortSignal;
  readonly #turn: Turn;

  /** A signal is costly, so it is made when asked for. It is an own property, so that spreading keeps it. */
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: TurnContext) {
      return this.#turn.signal;
    },
  };

  constructor(
    turn: Turn,
    { request, caller, version = MODEL_VERSION.id }: SendCall,
    message: Message,
    readonly extensions: readonly string[],
    earlier: Task | undefined,
  ) {
    this.#turn = turn;
    this.message = withTaskIds(message, turn.ids);
    this.text = textOf(message);
    if (earlier) Object.defineProperty(this, 'task', copiedOnDemand(earlier));
    this.taskId = turn.ids.taskId;
    this.contextId = turn.ids.contextId;
    this.caller = caller;
    this.tenant = request.tenant;
    this.configuration = request.configuration ?? {};
    this.metadata = copyJson(request.metadata) ?? {};
    this.version = version;
    Object.defineProperty(this, 'signal', TurnContext.#signal);
  }
}

/** A long task is costly to build, and many agents never look at it. */
function copiedOnDemand(original: Task): PropertyDescriptor {
  let copy: { task: Task | undefined } | undefined;
  return {
    enumerable: true,
    get() {
      copy ??= { task: copyJson(original) };
      return copy.task;
    },
    set(task) {
      copy = { task };
    },
  };
}
