import { camelCase } from '../../model/fields.js';
import { type Fields, isObject } from '../../model/json.js';
import { ROLES, type StreamResponse, TASK_STATES } from '../../model/task.js';
import type { Flaw, JsonRules } from '../../peers/stock/answer-rules.js';
import { isRfc3339 } from '../../wire/read/scalars.js';
import { quote, Refusal } from './refusal.js';
import { EVENT_KINDS, type Schema } from './schemas.js';

const PART_CONTENTS = ['text', 'raw', 'url', 'data', 'file'];
/** What an object reads as where its fields are missing. */
const DEFAULTS: Record<string, Fields> = {
  Task: { status: { state: TASK_STATES[0] } },
  TaskStatus: { state: TASK_STATES[0] },
  TaskStatusUpdateEvent: { status: { state: TASK_STATES[0] } },
  TaskArtifactUpdateEvent: { artifact: { parts: [] } },
  Message: { parts: [] },
  Artifact: { parts: [] },
};

/** Reads events into the model as strictly, and as blindly, as one SDK does. It throws a `Refusal` where that would. */
export class Decoder {
  /** The first flaw that was passed over, which may be why something is missing. */
  skipped: string | undefined;
  /** The first unknown field, if the SDK refuses those. Reading goes on, since a graver fault may follow. */
  unknownField: string | undefined;

  constructor(
    private readonly schema: Schema,
    private readonly rules: JsonRules,
  ) {}

  /** The result has no field if the SDK makes nothing of the event. */
  event(json: unknown): StreamResponse {
    const given = isObject(json) ? json : {};
    const event = this.rules.kinds ? this.#eventByKind(given) : this.#object('StreamResponse', given, '');
    const payloads = Object.keys(event).length;
    if (payloads > 1) this.#flaw('several-contents', 'one event holds several');
    if (payloads === 0) {
      const found =
        given.kind === undefined ? `fields ${quote(Object.keys(given).join(', '))}` : `kind ${quote(given.kind)}`;
      const lacks =
        this.rules.kinds && given.kind === undefined ? 'has no kind' : `is none of A2A's: it has the ${found}`;
      this.#flaw('no-payload', `the result ${lacks}`);
    }
    // The walk has given each field the model's type.
    return event as StreamResponse;
  }

  #eventByKind(json: Fields): Fields {
    const isInferred = json.kind === undefined && this.rules.kinds === 'inferred';
    const found = EVENT_KINDS.find(({ kind, mark }) => (isInferred ? mark in json : json.kind === kind));
    return found ? { [found.field]: this.#object(found.object, json, found.field) } : {};
  }

  #object(name: string, json: Fields, path: string): Fields {
    const types = this.schema.objects[name] ?? {};
    const pathOf = (key: string) => (path ? `${path}.${key}` : key);
    const read: Fields = {};
    for (const [given, value] of Object.entries(json)) {
      const key = this.rules.takesSnakeCase ? camelCase(given) : given;
      const type = Object.hasOwn(types, key) ? types[key] : undefined;
      if (!type) this.#passOverField(pathOf(given.slice(0, 60)), Object.hasOwn(types, camelCase(given)));
      const field = type && (value !== null || type === 'Value') ? this.#value(type, value, pathOf(key)) : undefined;
      // The 0.3 proto has its own name for a message's parts.
      if (field !== undefined) read[key === 'content' ? 'parts' : key] = field;
    }
    this.#checkKind(name, json, pathOf('kind'));
    const missing = this.rules.required?.[name]?.find((key) => read[key] === undefined);
    if (missing) throw new Refusal(`${pathOf(missing)} is missing`);
    return name === 'Part' ? this.#part(read, path) : { ...DEFAULTS[name], ...read };
  }

  /** An SDK that can do without `kind` still refuses a wrong one. */
  #checkKind(name: string, { kind }: Fields, path: string): void {
    if (this.rules.kinds !== 'inferred' || kind === undefined) return;
    const wanted = EVENT_KINDS.find(({ object }) => object === name)?.kind;
    if (wanted ? kind !== wanted : name === 'Part' && kind === null) throw new Refusal(`${path} is ${quote(kind)}`);
  }

  #passOverField(path: string, isSnakeCase: boolean): void {
    if (this.rules.refuses.includes('unknown-field')) this.unknownField ??= path;
    if (isSnakeCase) this.skipped ??= `${path} is in snake_case`;
  }

  /** A part that holds nothing for this SDK reads as empty text. */
  #part(part: Fields, path: string): Fields {
    const { kinds } = this.rules;
    const goesByKind = kinds !== undefined && (kinds !== 'inferred' || part.kind !== undefined);
    const contents = PART_CONTENTS.filter((key) => part[key] !== undefined && (!goesByKind || part.kind === key));
    if (contents.length > 1) this.#flaw('several-contents', `${path} has both ${contents.join(' and ')}`);
    if (contents.length > 0) return contents[0] === 'text' ? { text: part.text } : { data: {} };
    this.#flaw(
      'empty-part',
      `${path} has no ${goesByKind && part.kind === undefined ? 'kind' : 'content that A2A defines'}`,
    );
    return { text: '' };
  }

  #value(type: string, json: unknown, path: string): unknown {
    const wrong = (wanted: string) => this.#flaw('wrong-type', `${path} is ${quote(json)}, not ${wanted}`);
    if (type.endsWith('[]')) {
      if (!Array.isArray(json)) return wrong('a list');
      return json.flatMap((item, index) => this.#value(type.slice(0, -2), item, `${path}[${index}]`) ?? []);
    }
    if (type === 'Value') return json;
    if (json === null)
      return type === 'Part' && this.rules.kinds === 'required'
        ? wrong('an object')
        : this.#flaw('null-item', `${path} is null`);
    if (type === 'Role' || type === 'TaskState') return this.#enum(type, json, path);
    if (type === 'bool') {
      if (this.rules.takesBooleanWords && /^(true|false|[01])$/i.test(String(json)))
        return /^(true|1)$/i.test(String(json));
      if (typeof json !== 'boolean') wrong('true or false');
      return Boolean(json);
    }
    if (type === 'string' || type === 'bytes' || type === 'Timestamp') {
      if (typeof json !== 'string') wrong('text');
      else if (type === 'Timestamp') this.#checkTime(json, path);
      return typeof json === 'object' ? undefined : String(json);
    }
    if (!isObject(json)) return wrong('an object');
    return type === 'Struct' ? json : this.#object(type, json, path);
  }

  #checkTime(time: string, path: string): void {
    const reason = isRfc3339(`${time}Z`) ? 'has no time zone' : 'is not an RFC 3339 time';
    if (this.rules.refuses.includes('bad-timestamp') && !isRfc3339(time)) throw new Refusal(`${path} ${reason}`);
  }

  #enum(type: 'Role' | 'TaskState', json: unknown, path: string): string | undefined {
    const isNumber = typeof json === 'number' && this.rules.takesEnumNumbers;
    if (!isNumber && typeof json !== 'string') return this.#flaw('wrong-type', `${path} is ${quote(json)}, not text`);
    const number = isNumber ? json : (this.schema.enums[type]?.indexOf(String(json)) ?? -1);
    const name = (type === 'Role' ? ROLES : TASK_STATES)[number];
    return (
      name ??
      this.#flaw(
        type === 'Role' ? 'unknown-role' : 'unknown-state',
        `${path} is ${quote(json)}, which this version does not define`,
      )
    );
  }

  #flaw(flaw: Flaw, reason: string): undefined {
    if (this.rules.refuses.includes(flaw)) throw new Refusal(reason);
    // No answer is lost for a role.
    if (flaw !== 'unknown-role') this.skipped ??= reason;
  }
}
