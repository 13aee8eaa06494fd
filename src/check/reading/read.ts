import { codecOfWire } from '../../bindings/index.js';
import type { Wire } from '../../bindings/transport.js';
import { isObject } from '../../model/json.js';
import type { StreamResponse } from '../../model/task.js';
import type { AnswerRules } from '../../peers/stock/answer-rules.js';
import { isWellNamedEvent } from '../../wire/read/respell.js';
import type { Run } from '../recording/run.js';
import { Decoder } from './decoder.js';
import { resultIn, valuesIn } from './framing.js';
import { Refusal } from './refusal.js';
import { KINDS_SCHEMA, protoSchemaOf } from './schemas.js';

/** What one SDK makes of an answer. */
export interface Reading {
  /** What it hands to its application. */
  events: StreamResponse[];
  /** Why it throws. */
  refusal?: Refusal;
  /** It stopped by itself, and so does not notice how the stream ends. */
  hasStopped?: boolean;
  /** What it passed over, which may be why something is missing. */
  skipped?: string;
  /** The path of a field that it refuses only for not knowing it. */
  unknownField?: string;
  /** Something that it could not read was in another version's shape. */
  metOtherVersion?: boolean;
}

/** Reads a recorded answer as a client with these rules would. */
export function readAs(rules: AnswerRules, run: Run): Reading {
  const { wire, http, requestId, isStream } = run;
  const jsonRules = rules.json(wire.binding);
  const decoder = new Decoder(jsonRules.kinds ? KINDS_SCHEMA : protoSchemaOf(wire.version), jsonRules);
  const reading: Reading = { events: [] };

  function* decoded(): Generator<StreamResponse> {
    // Protobuf leaves the SDKs nothing to read differently.
    if (!http) return yield* run.arrivals.map(({ event }) => event);
    for (const value of valuesIn(http, isStream, rules.http)) {
      const result = wire.binding === 'JSONRPC' ? resultIn(value, requestId, rules.jsonRpc) : value;
      reading.metOtherVersion ||= isInOtherVersion(result, wire);
      yield decoder.event(result);
    }
  }

  try {
    for (const event of decoded()) {
      if (!isStream && (event.statusUpdate ?? event.artifactUpdate))
        throw new Refusal('the answer is an update, not a Task or a Message');
      if (rules.tracksTask && !isTracked(event, reading.events))
        reading.skipped ??= 'the first chunk of an artifact says append';
      else reading.events.push(event);
      reading.hasStopped = rules.stopsAtMessage && event.message !== undefined;
      if (reading.hasStopped) break;
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    reading.refusal = error;
  }
  return { ...reading, skipped: reading.skipped ?? decoder.skipped, unknownField: decoder.unknownField };
}

/** Whether a client that keeps the task takes `event` into it. */
function isTracked({ task, message, artifactUpdate }: StreamResponse, earlier: StreamResponse[]): boolean {
  if (earlier.length > 0 && (task || message)) throw new Refusal(`a ${task ? 'Task' : 'Message'} follows other events`);
  if (!artifactUpdate?.append) return true;
  const { artifactId } = artifactUpdate.artifact;
  return earlier.some((event) =>
    (event.task?.artifacts ?? [event.artifactUpdate?.artifact]).some(
      (artifact) => artifact && artifact.artifactId === artifactId,
    ),
  );
}

function isInOtherVersion(result: unknown, wire: Wire): boolean {
  return isObject(result) && isWellNamedEvent(result) && !codecOfWire(wire).isOwnSpelling(result);
}
