import type { CallContext } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { agentTraits } from '../../peers/index.js';
import type { PeerTraits } from '../../peers/peer.js';
import type { JsonHttpClient, JsonRequest } from '../http/json-client.js';

/** Works out which SDK an agent runs on, where its dialect varies by that. If no header shows it, an error does. */
export class AgentSdk {
  #errorBody: unknown;
  #wasAsked = false;

  /** `probe` makes a request that fails and changes nothing. */
  constructor(
    private readonly http: JsonHttpClient,
    private readonly probe: () => JsonRequest,
  ) {}

  get traits(): PeerTraits {
    return agentTraits({ server: this.http.server, errorBody: this.#errorBody }, this.http.options.base64Twice);
  }

  /** Whether it is unknown how the agent encodes files, and asking may tell. */
  get isWorthAsking(): boolean {
    return !this.#wasAsked && this.traits.isEncodingAssumed === true;
  }

  /** Takes the body of any error, and keeps it if it shows an SDK. */
  readonly learn = (errorBody: unknown): void => {
    if (!agentTraits({ errorBody }, undefined).isEncodingAssumed) this.#errorBody ??= errorBody;
  };

  async ask({ signal, headers, query }: CallContext): Promise<void> {
    const error: unknown = await this.http
      .send({ ...this.probe(), onErrorBody: this.learn }, { signal, headers, query })
      .catch((failure) => failure);
    signal?.throwIfAborted();
    // These come from whatever is before the SDK, so the next call asks again.
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT', 'RATE_LIMITED')) throw error;
    this.#wasAsked ||= !(error instanceof A2aError) || error.httpStatus === undefined;
  }
}
