import { isObject } from '../../model/json.js';

/** Calls, by the id of their version. */
export type CallCounts = Record<string, number>;

/** Someone who speaks the oldest version. */
export interface OldCaller {
  /** Absent unless the server authenticates callers. */
  id?: string;
  address?: string;
  userAgent: string;
  calls: number;
  lastSeen: number;
}

/** Who has spoken which version to an agent. It is stored as JSON, and its size is bounded. */
export interface Usage {
  format: typeof FORMAT;
  /** The periods in which some process was counting, in order and apart from each other. */
  periods: [from: number, to: number][];
  calls: CallCounts;
  /** The latest calls, by the hour since 1970. */
  hours: Record<number, CallCounts>;
  /** When the oldest version was last spoken, or 0. */
  lastOldCall: number;
  oldCallers: OldCaller[];
  hasForgottenCallers: boolean;
}

const FORMAT = 1;
export const HOUR_MS = 3_600_000;
export const KEPT_HOURS = 14 * 24;
export const MAX_CALLERS = 200;
const MAX_PERIODS = 1000;

export function emptyUsage(): Usage {
  return {
    format: FORMAT,
    periods: [],
    calls: {},
    hours: {},
    lastOldCall: 0,
    oldCallers: [],
    hasForgottenCallers: false,
  };
}

/**
 * Corrupt counts are reset, which can only delay the advice to retire a version. It throws for those of a later
 * release, so that they are not overwritten.
 */
export function parseUsage(json: string | undefined): Usage {
  let usage: unknown;
  try {
    usage = JSON.parse(json ?? '');
  } catch {
    return emptyUsage();
  }
  if (isObject(usage) && Number(usage.format) > FORMAT)
    throw Object.assign(new Error('The counts were written by a later release'), { code: 'NEWER_FORMAT' });
  return isUsage(usage) ? usage : emptyUsage();
}

function isUsage(usage: unknown): usage is Usage {
  const areCounts = (counts: unknown) => isObject(counts) && Object.values(counts).every(Number.isFinite);
  const isPeriod = (period: unknown) => Array.isArray(period) && period.length === 2 && period.every(Number.isFinite);
  const isCaller = (caller: unknown) =>
    isObject(caller) && typeof caller.userAgent === 'string' && areCounts({ a: caller.calls, b: caller.lastSeen });
  if (!isObject(usage)) return false;
  const { periods, calls, hours, lastOldCall, oldCallers } = usage;
  return (
    Array.isArray(periods) &&
    periods.every(isPeriod) &&
    Array.isArray(oldCallers) &&
    oldCallers.every(isCaller) &&
    isObject(hours) &&
    [calls, ...Object.values(hours)].every(areCounts) &&
    Number.isFinite(lastOldCall)
  );
}

/** Adds up the counts. A period that several cover counts once. */
export function mergeUsage(all: readonly Usage[]): Usage {
  const hours: Usage['hours'] = {};
  for (const [hour, counts] of all.flatMap((usage) => Object.entries(usage.hours)))
    hours[Number(hour)] = sumCounts([hours[Number(hour)], counts]);
  const firstKept = Math.max(...Object.keys(hours).map(Number)) - KEPT_HOURS;
  const callers = mergeCallers(all.flatMap(({ oldCallers }) => oldCallers));
  return {
    format: FORMAT,
    periods: unionOf(all.flatMap(({ periods }) => periods)).slice(-MAX_PERIODS),
    calls: sumCounts(all.map(({ calls }) => calls)),
    hours: Object.fromEntries(Object.entries(hours).filter(([hour]) => Number(hour) > firstKept)),
    lastOldCall: Math.max(0, ...all.map(({ lastOldCall }) => lastOldCall)),
    oldCallers: callers.slice(0, MAX_CALLERS),
    hasForgottenCallers: callers.length > MAX_CALLERS || all.some((usage) => usage.hasForgottenCallers),
  };
}

function unionOf(periods: Usage['periods']): Usage['periods'] {
  const union: Usage['periods'] = [];
  for (const [from, to] of periods.toSorted(([one], [other]) => one - other)) {
    const last = union.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else union.push([from, to]);
  }
  return union;
}

/** One-off callers come last, so that a flood of them cannot push out a steady client. */
function mergeCallers(callers: OldCaller[]): OldCaller[] {
  const merged = new Map<string, OldCaller>();
  for (const caller of callers.toSorted((one, other) => one.lastSeen - other.lastSeen)) {
    const key = keyOfCaller(caller.id ?? caller.address, caller.userAgent);
    merged.set(key, { ...caller, calls: caller.calls + (merged.get(key)?.calls ?? 0) });
  }
  return [...merged.values()].sort(
    (one, other) => Math.min(other.calls, 2) - Math.min(one.calls, 2) || other.lastSeen - one.lastSeen,
  );
}

export function keyOfCaller(name: string | undefined, userAgent: string): string {
  return `${name ?? ''}\n${userAgent}`;
}

/** For how long some process has been counting since the oldest version was last spoken. */
export function quietMsOf({ periods, lastOldCall }: Usage): number {
  return periods.reduce((total, [from, to]) => total + Math.max(to - Math.max(from, lastOldCall), 0), 0);
}

export function sumCounts(counts: Iterable<CallCounts | undefined>): CallCounts {
  const total: CallCounts = {};
  for (const each of counts) for (const version in each) total[version] = (total[version] ?? 0) + (each[version] ?? 0);
  return total;
}

export function totalOf(counts: CallCounts): number {
  return Object.values(counts).reduce((total, calls) => total + calls, 0);
}
