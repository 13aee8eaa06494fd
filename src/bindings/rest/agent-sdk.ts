import type { CallContext } from '../../model/call.js';
import { A2aError, hasCode } from '../../model/errors.js';
import { agentTraits } from '../../peers/index.js';
import type { PeerTraits } from '../../peers/peer.js';
import type { JsonHttpClient, JsonRequest } from '../http/json-client.js';

/** Works out which SDK an agent runs on, where its dialect varies by that. If no header shows it, an error does. */
export class AgentSdk {
  #errorBody: unknown;
  #wasProbed = false;

  /** `probeRequest` makes a request that fails and changes nothing. */
  constructor(
    private readonly http: JsonHttpClient,
    private readonly probeRequest: () => JsonRequest,
  ) {}

  get traits(): PeerTraits {
    return agentTraits({ server: this.http.server, errorBody: this.#errorBody }, this.http.options.base64Twice);
  }

  /** Whether it is unknown how the agent encodes files, and asking may tell. */
  get shouldProbe(): boolean {
    return !this.#wasProbed && this.traits.isEncodingAssumed === true;
  }

  /** Takes the body of any error, and keeps it if it shows an SDK. */
  readonly learn = (errorBody: unknown): void => {
    if (!agentTraits({ errorBody }, undefined).isEncodingAssumed) this.#errorBody ??= errorBody;
  };

  async probe({ signal, headers, query }: CallContext): Promise<void> {
    const error: unknown = await this.http
      .send({ ...this.probeRequest(), onErrorBody: this.learn }, { signal, headers, query })
      .catch((failure) => failure);
    signal?.throwIfAborted();
    // These come from a proxy or the network, not the SDK, so the next call asks again.
    if (hasCode(error, 'UNAVAILABLE', 'TIMEOUT', 'RATE_LIMITED')) throw error;
    this.#wasProbed ||= !(error instanceof A2aError) || error.httpStatus === undefined;
  }
}
