import { busy } from '../model/budget.js';
import type { Interceptor } from '../model/call.js';
import type { PostQueue, PostTurn } from '../pipeline/webhooks/queue.js';

const MAX_WAITING_PER_HOST = 1024;
const MAX_WAIT_MS = 30_000;

/** An agent's post that the relay has taken, and not yet passed on. */
export interface PendingPost {
  /** The encrypted registration in its relay address. */
  ciphertext: string;
  /** Aborts when it has waited too long, or the agent has left. */
  signal: AbortSignal;
  /** Its webhook has since been deleted through this gateway. */
  isDeleted: boolean;
}

/** The posts that wait for their turn at a webhook's host. Each is an open request of the agent's, so they are bounded. */
export class PendingPosts {
  readonly #posts = new Set<PendingPost>();

  constructor(private readonly queue: PostQueue) {}

  /** Runs `work` in the post's turn. `work` tells when the wait is over, by `onSending`. */
  async inTurn<Result>(
    { url, ciphertext, signal: agentLeft }: { url: string; ciphertext: string; signal: AbortSignal },
    work: (turn: PostTurn, post: PendingPost, onSending: () => void) => Promise<Result>,
  ): Promise<Result> {
    if (this.queue.waitingFor(url) >= MAX_WAITING_PER_HOST) throw busy("too many posts wait for the webhook's host");
    const controller = new AbortController();
    const leave = () => controller.abort(agentLeft.reason);
    const timer = setTimeout(
      () => controller.abort(busy("the webhook's host takes its posts too slowly")),
      MAX_WAIT_MS,
    );
    const post = { ciphertext, signal: controller.signal, isDeleted: false };
    const forget = () => void this.#posts.delete(post);
    agentLeft.addEventListener('abort', leave);
    this.#posts.add(post);
    try {
      return await this.queue.inTurn(url, (turn) => work(turn, post, forget), post.signal);
    } finally {
      forget();
      clearTimeout(timer);
      agentLeft.removeEventListener('abort', leave);
    }
  }

  /** The agent names its configs, so only it can tell which relay address a caller is deleting. */
  readonly trackDeletions: Interceptor = (call, next) => {
    if (call.operation !== 'deleteTaskPushNotificationConfig' || this.#posts.size === 0) return next(call);
    const deleteAndMark = async () => {
      const held = await next({ ...call, operation: 'getTaskPushNotificationConfig' }).catch(() => undefined);
      const result = await next(call);
      if (held?.id === call.request.id)
        for (const post of this.#posts) post.isDeleted ||= held.url.endsWith(post.ciphertext);
      return result;
    };
    return deleteAndMark();
  };
}
