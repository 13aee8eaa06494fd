import { A2aError } from '../model/errors.js';
import { goSdk03 } from './go-sdk.js';
import { javaSdk } from './java-sdk.js';
import { jsSdk } from './js-sdk.js';
import type { AgentClues, Peer, PeerTraits } from './peer.js';
import { pythonSdk } from './python-sdk.js';

/** Every SDK that needs care of its own. If clues point to several, the later one's traits win. */
const PEERS: readonly Peer[] = [jsSdk, pythonSdk, goSdk03, javaSdk];

export function agentTraits(
  { server = '', notFoundText = '', errorBody }: Partial<AgentClues>,
  base64Twice: boolean | undefined,
): PeerTraits {
  return mergeTraits(
    PEERS.filter((peer) => peer.isAgent?.({ server, notFoundText, errorBody })),
    base64Twice,
  );
}

/** The content cannot tell: a file that is itself base64 looks just like one that was encoded twice. */
export function mergeTraits(peers: Peer[], base64Twice: boolean | undefined): PeerTraits {
  const traits: PeerTraits = Object.assign({}, ...peers.map((peer) => peer.traits));
  traits.base64Twice = base64Twice ?? traits.base64Twice;
  traits.isEncodingAssumed = traits.base64Twice === undefined;
  return traits;
}

/** The error with the code that its text means, if it is one of the known wordings. */
export function recodeError(error: A2aError): A2aError {
  const wording = PEERS.flatMap(({ errorWordings = [] }) => errorWordings).find(
    ({ code, text }) => code === error.code && text.test(error.message),
  );
  return wording ? new A2aError(wording.means, error.message) : error;
}
