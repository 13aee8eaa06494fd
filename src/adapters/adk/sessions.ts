import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import type { RunContext } from '../../model/agent.js';
import type { AdkEvent, AdkRunner, SessionKey } from './types.js';

/**
 * The session of the turn's conversation, made if need be. Its ids have only small letters, digits and a hyphen, since
 * `FileArtifactService` makes folders of them.
 */
export async function openSession(
  { appName, sessionService }: AdkRunner,
  { caller, tenant, contextId, conversationKey }: RunContext,
  userId: string | undefined,
): Promise<{ key: SessionKey; events: AdkEvent[] }> {
  const identity = JSON.stringify([caller?.issuer, caller?.id, tenant]);
  // Anonymous callers are strangers to each other, so they must not share a user's state, files or memory.
  const user = caller ? bytesToHex(sha256(utf8ToBytes(identity))).slice(0, 32) : conversationKey;
  const current = { appName, userId: userId ?? `a2a-${user}`, sessionId: `a2a-${conversationKey}` };
  // A conversation that began under release 0.1.0 goes on in the session that it has.
  const released = { appName, userId: identity, sessionId: contextId };
  for (const key of [current, released]) {
    const session = await sessionService.getSession(key);
    if (session) return { key, events: session.events };
  }
  await sessionService.getOrCreateSession(current);
  return { key: current, events: [] };
}
