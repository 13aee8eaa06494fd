import { hostname } from 'node:os';
import type { Loss } from '../../../model/loss.js';
import type { Repair } from '../../../model/repair.js';
import type { HealthReport, Trouble } from '../../../server/health/agent-health.js';
import { FAILURES_IN_A_ROW, MEMORY_MS } from '../../../server/health/agent-health.js';
import { reasonFor } from '../../../server/health/reasons.js';
import type { Router } from '../../../server/http/router.js';
import type { AgentDescription } from '../../../server/served-agent.js';
import { OLDEST_VERSION } from '../../../wire/versions.js';
import type { Monitor } from '../../monitor.js';
import type { UsageLedger } from '../../usage/ledger.js';
import type { Activity, RecentCalls } from '../activity.js';
import { formatDuration, pluralize } from './format.js';

/** An agent is shown as in trouble once this share of its calls fails. */
const TROUBLE_THRESHOLD = 0.05;
/** Trouble is over once no call has failed for this long. */
const SETTLED_MS = 120_000;

export interface AgentStatus extends Partial<AgentDescription> {
  path: string;
  isUp: boolean;
  /** The worst first. */
  troubles: Trouble[];
  recent: RecentCalls;
  repairs: [Repair, number][];
  ledger: UsageLedger | undefined;
  /** Its counts are in the task store, and not in a file. */
  sharesCounts: boolean;
}

/** All that the status page shows. */
export interface ServerStatus {
  now: number;
  startedAt: number;
  url: string;
  machine: string;
  isGateway: boolean;
  isClosing: boolean;
  /** The oldest version is no longer served. */
  isRetired: boolean;
  /** Those that are down first, then those in other trouble, then by path. */
  agents: AgentStatus[];
  losses: [Loss, number][];
}

export async function gatherStatus(
  router: Router,
  { health, usage }: Monitor,
  activity: Activity,
  ownUrl: string,
): Promise<ServerStatus> {
  const { endpoints, settings } = router;
  const [ledgers, reports] = await Promise.all([
    usage.read(),
    Promise.all(endpoints.map(async (endpoint) => [endpoint, await health.report(endpoint)] as const)),
  ]);
  const now = Date.now();
  const agents = reports.map(([{ path, agent }, report]): AgentStatus => {
    const description = agent.describe?.();
    const recent = activity.recent(path, now);
    return {
      ...description,
      path,
      isUp: report.isUp,
      troubles: troublesOf(report, description, recent, now),
      recent,
      repairs: [...(settings.counters.repairs.get(path) ?? [])],
      ledger: ledgers.get(path),
      sharesCounts: agent.usage?.store !== undefined,
    };
  });
  const rank = ({ isUp, troubles }: AgentStatus) => Number(isUp) + Number(troubles.length === 0);
  return {
    now,
    startedAt: activity.startedAt,
    url: (settings.publicUrl ?? ownUrl).replace(/\/+$/, ''),
    machine: hostname(),
    isGateway: endpoints.some(({ agent }) => agent.relays),
    isClosing: router.isClosing,
    isRetired: !settings.versions.includes(OLDEST_VERSION),
    agents: agents.sort((one, other) => rank(one) - rank(other) || one.path.localeCompare(other.path)),
    losses: [...settings.counters.losses],
  };
}

function troublesOf(
  { isUp, trouble }: HealthReport,
  { failedTasks, cardFailure }: Partial<AgentDescription> = {},
  { calls, failed, failures: [latest], failingSince }: RecentCalls,
  now: number,
): Trouble[] {
  const troubles = trouble ? [trouble] : [];
  if (!isUp) return troubles;
  const oftenFails = failed >= FAILURES_IN_A_ROW && failed >= calls * TROUBLE_THRESHOLD;
  if (!trouble && oftenFails && latest && now - latest.lastAt < SETTLED_MS)
    troubles.push({
      since: failingSince,
      reason: latest.reason,
      evidence: `Some calls fail. The last did ${formatDuration(now - latest.lastAt)} ago.`,
    });
  if (failedTasks && failedTasks.count >= FAILURES_IN_A_ROW && now - failedTasks.lastAt < MEMORY_MS)
    troubles.push({
      since: failedTasks.since,
      reason: 'Every task fails',
      evidence: `Its last ${pluralize(failedTasks.count, 'task')} ended as failed. It answers calls, so it counts as ready.`,
    });
  if (cardFailure)
    troubles.push({
      since: cardFailure.since,
      reason: `Its card cannot be read: ${reasonFor(cardFailure.error)}`,
      evidence: 'Calls go by the last card that was read.',
    });
  return troubles;
}
