import type { HistoryOptions, RunContext } from '../model/agent.js';
import type { SendCall } from '../model/call.js';
import { DELEGATOR } from '../model/delegation.js';
import { withTaskIds } from '../model/events.js';
import { copyJson, type JsonObject } from '../model/json.js';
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
  declare state: JsonObject;
  declare readonly conversationKey: string;
  readonly history = (options?: HistoryOptions) => this.#turn.history(options);
  readonly [DELEGATOR] = () => this.#turn.delegationsFor(this);
  readonly #turn: Turn;

  /** These are costly, so they are made when asked for. They are own properties, so that spreading keeps them. */
  static readonly #onDemand = {
    signal: getter((context) => context.#turn.signal),
    state: {
      ...getter((context) => (context.#turn.privateState.fields.agent ??= {})),
      set(this: TurnContext, state: JsonObject) {
        this.#turn.privateState.fields.agent = state;
      },
    },
    conversationKey: getter((context) => context.#turn.conversationKey),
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
    const { signal, state, conversationKey } = TurnContext.#onDemand;
    Object.defineProperty(this, 'signal', signal);
    Object.defineProperty(this, 'state', state);
    Object.defineProperty(this, 'conversationKey', conversationKey);
  }
}

function getter(read: (context: TurnContext) => unknown): PropertyDescriptor {
  return {
    enumerable: true,
    get(this: TurnContext) {
      return read(this);
    },
  };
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
