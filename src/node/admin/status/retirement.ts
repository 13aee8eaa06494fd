import { type Html, html, utc } from '../../../server/pages/html.js';
import { OLDEST_VERSION, VERSION_IDS } from '../../../wire/versions.js';
import type { CallCounts, Usage } from '../../usage/usage.js';
import { HOUR_MS, KEPT_HOURS, mergeUsage, quietMsOf, sumCounts, totalOf } from '../../usage/usage.js';
import {
  ago,
  DAY_MS,
  formatDuration,
  formatNumber,
  formatPercent,
  pluralize,
  responsiveTable,
  wrappablePath,
} from './format.js';
import type { ServerStatus } from './status.js';

const OLDEST = OLDEST_VERSION.id;
const NEWER = VERSION_IDS.filter((id) => id !== OLDEST);
/** A week, so that a client that runs weekly has called at least once. */
const REQUIRED_QUIET_MS = 7 * DAY_MS;
const BARS = 28;
const SHOWN_CALLERS = 10;

interface AgentUsage {
  path: string;
  usage: Usage;
}

/** The section that says whether the oldest version can go, and who still speaks it. */
export function retirement(status: ServerStatus): Html {
  const { agents, now } = status;
  // Two paths may lead to one agent.
  const paths = new Map(agents.flatMap(({ ledger, path }) => (ledger ? [[ledger, path] as const] : [])));
  const each = [...paths].map(([{ usage }, path]) => ({ path, usage }));
  const total = mergeUsage(each.map(({ usage }) => usage));
  const ledgers = [...paths.keys()];
  const failure = ledgers.find((ledger) => ledger.failure)?.failure;
  const isComplete = !failure && ledgers.every(({ isCurrent }) => isCurrent);
  const isShared = agents.every(({ sharesCounts }) => sharesCounts);
  const since = total.periods[0]?.[0] ?? now;

  return html`<h2>Can I retire ${OLDEST} yet?</h2>
<p class="verdict">${verdict(status, each, total, isComplete)}</p>
${
  !isComplete &&
  html`<p><b class="warn">Counts may be missing.</b> The ${isShared ? 'task store' : 'folder for the counts'} ${failure ? `cannot be used (${failure})` : 'is slow to answer'}.${!isShared && html` Choose another with <code class="nowrap">--usage-folder</code>.`}</p>`
}
<p class="quiet">Counted since <time>${utc(since)}</time>, by every copy that ${isShared ? 'shares this task store, unless it is mounted in an application' : 'has an admin port and shares this folder'}.</p>
${
  totalOf(total.calls) > 0 &&
  html`<p class="legend">${VERSION_IDS.map((id) => html`<span><i class="${id === OLDEST ? 'old' : 'new'}">■</i> ${id}: ${formatShare(id, total.calls)}</span>`)}</p>
${chart(total, since, now)}`
}
${callers(each, agents.length > 1, now)}
${total.hasForgottenCallers && html`<p class="quiet">There were more callers than fit here.</p>`}`;
}

function verdict({ isRetired, now }: ServerStatus, each: AgentUsage[], total: Usage, isComplete: boolean): Html {
  const { calls, lastOldCall } = total;
  const quietMs = Math.min(...each.map(({ usage }) => quietMsOf(usage)));
  if (isRetired)
    return html`<b>${OLDEST} is retired.</b> ${lastOldCall > 0 ? html`It was last tried ${ago(lastOldCall, now)}.` : 'Nobody has tried it.'}`;
  if (lastOldCall > 0 && now - lastOldCall < REQUIRED_QUIET_MS)
    return html`<b class="bad">Not yet.</b> ${formatShare(OLDEST, calls)} spoke ${OLDEST}, the last of them ${ago(lastOldCall, now)}.`;
  if (!isComplete) return html`<b class="warn">Cannot tell</b> until all the counts can be read and saved.`;
  if (totalOf(calls) === 0) return html`<b class="warn">Too early to tell.</b> There have been no calls.`;
  if (quietMs < REQUIRED_QUIET_MS)
    return html`<b class="warn">Too early to tell.</b> It takes a week of counting with no ${OLDEST} call, and ${each.length > 1 ? 'one agent has' : 'there has been'} only ${formatDuration(quietMs)}.`;
  return html`<b class="good">Yes.</b> No ${OLDEST} call in ${formatDuration(quietMs)} of counting. Restart with <code class="nowrap">--versions ${NEWER.join(',')}</code>.`;
}

/** A stacked bar for each period, with the oldest version at the bottom, where its fall is easiest to read. */
function chart({ hours }: Usage, since: number, now: number): Html {
  const [firstHour, lastHour] = [Math.floor(since / HOUR_MS), Math.floor(now / HOUR_MS)];
  const barHours = [1, 3, 6].find((size) => lastHour - firstHour < size * BARS) ?? KEPT_HOURS / BARS;
  const bars = Array.from({ length: BARS }, (_, index) => {
    const from = lastHour + 1 - (BARS - index) * barHours;
    const counts = sumCounts(Array.from({ length: barHours }, (_hour, offset) => hours[from + offset]));
    const [older, all] = [counts[OLDEST] ?? 0, totalOf(counts)];
    const part = (kind: string, calls: number) =>
      calls > 0 && html`<i class="${kind}" style="flex:${((calls / all) * 100).toFixed(1)}"></i>`;
    return html`<div title="${utc(from * HOUR_MS)}: ${formatShare(OLDEST, counts)} spoke ${OLDEST}">${part('new', all - older)}${part('old', older)}</div>`;
  });
  return html`<figure class="chart"><div class="scale"><span>100%</span><span>0%</span></div>
<div class="bars" role="img" aria-label="Each version's share of calls over time">${bars}</div>
<figcaption><span>${formatDuration(BARS * barHours * HOUR_MS)} ago</span><span>a bar is ${pluralize(barHours, 'hour')}</span><span>now</span></figcaption></figure>`;
}

function callers(each: AgentUsage[], isFleet: boolean, now: number): Html | undefined {
  const rows = each
    .flatMap(({ path, usage }) => usage.oldCallers.map((caller) => ({ ...caller, path })))
    .sort((one, other) => other.lastSeen - one.lastSeen)
    .map(({ id, address, userAgent, calls, lastSeen, path }) => [
      html`<b>${id ?? address ?? 'Unknown'}</b>${id !== undefined && address && html` <span class="quiet">from ${address}</span>`}<small>${userAgent || 'No User-Agent'}</small>`,
      ...(isFleet ? [wrappablePath(path)] : []),
      formatNumber(calls),
      ago(lastSeen, now),
    ]);
  if (rows.length === 0) return undefined;
  const headings = ['Caller', ...(isFleet ? ['Agent'] : []), 'Calls', 'Last seen'];
  const rest = rows.slice(SHOWN_CALLERS);
  return html`<h2>Who still speaks ${OLDEST}</h2>${responsiveTable(headings, rows.slice(0, SHOWN_CALLERS))}
${rest.length > 0 && html`<details><summary>${formatNumber(rest.length)} more</summary>${responsiveTable(headings, rest)}</details>`}`;
}

function formatShare(version: string, counts: CallCounts): string {
  const part = counts[version] ?? 0;
  return `${pluralize(part, 'call')} (${formatPercent(part, totalOf(counts))})`;
}
