import type { AgentCard } from '../model/card.js';
import type { Fields } from '../model/json.js';
import { adk } from './adk.js';
import { agentFramework } from './agent-framework.js';
import { goClient2, goClient03 } from './go-sdk.js';
import { mergeTraits } from './index.js';
import { javaClient, javaErrorForm } from './java-sdk.js';
import { jsClient } from './js-sdk.js';
import type { CallerClues, ChunkReading, ErrorForm, Peer, PeerClient, PeerTraits, SenderClues } from './peer.js';
import { pythonClient } from './python-sdk.js';

/** The frameworks whose clients read chunks in a way of their own. */
const CHUNK_READERS: readonly Peer[] = [adk, agentFramework];
/** Every SDK's client that needs care of its own. If clues point to several, the later one's traits win. */
const CLIENTS: readonly PeerClient[] = [jsClient, pythonClient, goClient03, goClient2, javaClient];

/** `base64Twice` is the user's setting, which outranks the clues. */
export function callerTraits(clues: CallerClues, base64Twice: boolean | undefined): PeerTraits {
  return mergeTraits(
    CLIENTS.flatMap(({ isCaller, sdk }) => (sdk && isCaller(clues) ? sdk : [])),
    base64Twice,
  );
}

/** For a caller on the 0.3 proto. */
export function errorFormFor(clues: CallerClues): ErrorForm | undefined {
  return javaClient.isCaller(clues) ? javaErrorForm : undefined;
}

/** What this caller needs on the card beyond its version's fields, and whether another caller might need more. */
export function cardFieldsFor(card: AgentCard, clues: CallerClues): { fields: Fields; variesByUserAgent: boolean } {
  const needs = CLIENTS.map((peer) => ({ peer, fields: peer.cardFields?.(card) })).filter(({ fields }) => fields);
  return {
    fields: Object.assign({}, ...needs.map(({ peer, fields }) => peer.isCaller(clues) && fields)),
    variesByUserAgent: needs.length > 0 && clues.statedVersion === undefined,
  };
}

export function chunkReadingOf(clues: SenderClues): ChunkReading | undefined {
  return CHUNK_READERS.reduce<ChunkReading | undefined>(
    (found, peer) => found ?? peer.chunkReading?.(clues),
    undefined,
  );
}
