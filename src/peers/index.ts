import type { AgentCard } from '../model/card.js';
import { A2aError } from '../model/errors.js';
import type { Fields } from '../model/json.js';
import { adk } from './adk.js';
import { agentFramework } from './agent-framework.js';
import { goSdk2, goSdk03 } from './go-sdk.js';
import { javaErrorForm, javaSdk } from './java-sdk.js';
import { jsSdk } from './js-sdk.js';
import type { AgentClues, CallerClues, ChunkReading, ErrorForm, Peer, PeerTraits, SenderClues } from './peer.js';
import { pythonSdk } from './python-sdk.js';

/** The frameworks whose clients read chunks in a way of their own. */
const CHUNK_READERS: readonly Peer[] = [adk, agentFramework];
/** Every SDK that needs care of its own. If clues point to several, the later one's traits win. */
const PEERS: readonly Peer[] = [jsSdk, pythonSdk, goSdk03, goSdk2, javaSdk];

/** `base64Twice` is the user's setting, which outranks the clues. */
export function callerTraits(clues: CallerClues, base64Twice: boolean | undefined): PeerTraits {
  return mergeTraits(
    PEERS.filter((peer) => peer.isCaller?.(clues)),
    base64Twice,
  );
}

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
function mergeTraits(peers: Peer[], base64Twice: boolean | undefined): PeerTraits {
  const traits: PeerTraits = Object.assign({}, ...peers.map((peer) => peer.traits));
  traits.base64Twice = base64Twice ?? traits.base64Twice;
  traits.isEncodingAssumed = traits.base64Twice === undefined;
  return traits;
}

/** For a caller on the 0.3 proto. It is not a part of `Peer`, so that a client's bundle can leave it out. */
export function errorFormFor(clues: CallerClues): ErrorForm | undefined {
  return javaSdk.isCaller?.(clues) ? javaErrorForm : undefined;
}

/** What this caller needs on the card beyond its version's fields, and whether another caller might need more. */
export function cardFieldsFor(card: AgentCard, clues: CallerClues): { fields: Fields; variesByUserAgent: boolean } {
  const needs = PEERS.map((peer) => ({ peer, fields: peer.cardFields?.(card) })).filter(({ fields }) => fields);
  return {
    fields: Object.assign({}, ...needs.map(({ peer, fields }) => peer.isCaller?.(clues) && fields)),
    variesByUserAgent: needs.length > 0 && clues.statedVersion === undefined,
  };
}

export function chunkReadingOf(clues: SenderClues): ChunkReading | undefined {
  return CHUNK_READERS.reduce<ChunkReading | undefined>(
    (found, peer) => found ?? peer.chunkReading?.(clues),
    undefined,
  );
}

/** The error with the code that its text means, if it is one of the known wordings. */
export function recodeError(error: A2aError): A2aError {
  const wording = PEERS.flatMap(({ errorWordings = [] }) => errorWordings).find(
    ({ code, text }) => code === error.code && text.test(error.message),
  );
  return wording ? new A2aError(wording.means, error.message) : error;
}
