import type { TaskIds } from '../../model/events.js';
import { isObject } from '../../model/json.js';

/** A shorter id, such as `42`, may be part of an answer by chance. */
const MIN_DISTINCT_CHARS = 12;
const ID_FIELD = /(task|context|session|thread)_?id$/i;
/** A link with another id in it would lead nowhere. */
const LINK = /(https?:\/\/[^\s"<>]*)/i;

/** A copy of `value` with our task's ids wherever it had the delegate's. A file's bytes, and links, stay as they are. */
export function hideIds<Value>(value: Value, theirs: Partial<TaskIds>, ours: TaskIds): Value {
  const pairs = (['taskId', 'contextId'] as const).flatMap((name) =>
    theirs[name] ? [[theirs[name], ours[name]] as const] : [],
  );

  function inText(text: string, field: string): string {
    let hidden = text;
    for (const [id, replacement] of pairs) {
      if (text === id && ID_FIELD.test(field)) return replacement;
      if (id.length < MIN_DISTINCT_CHARS || !hidden.includes(id)) continue;
      hidden = hidden
        .split(LINK)
        .map((piece, index) => (index % 2 === 1 ? piece : piece.replaceAll(id, () => replacement)))
        .join('');
    }
    return hidden;
  }

  function walk(item: unknown, field: string, isPayload: boolean): unknown {
    if (typeof item === 'string')
      return !isPayload && (field === 'raw' || field === 'url') ? item : inText(item, field);
    if (Array.isArray(item)) return item.map((one) => walk(one, field, isPayload));
    if (!isObject(item)) return item;
    return Object.fromEntries(
      Object.entries(item).map(([key, one]) => [
        isPayload ? inText(key, '') : key,
        walk(one, key, isPayload || key === 'data' || key === 'metadata'),
      ]),
    );
  }
  return walk(value, '', false) as Value;
}
