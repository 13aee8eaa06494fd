import type { Loss } from '../../model/loss.js';
import { type Html, html, page, table, utc } from '../../server/pages/html.js';
import { OLDEST_VERSION, VERSION_IDS } from '../../wire/versions.js';
import type { CallCounts, VersionUse } from './version-use.js';
import { sumCounts, totalOf } from './version-use.js';

const OLDEST = OLDEST_VERSION.id;
const NEWER = VERSION_IDS.filter((id) => id !== OLDEST);
const DAY_MS = 86_400_000;
/** A client that runs weekly has had its turn by then. */
const QUIET_ENOUGH_MS = 7 * DAY_MS;

export interface ServerStatus {
  use: VersionUse;
  losses: ReadonlyMap<Loss, number>;
  /** Each agent's health, by its path. */
  agentsUp: ReadonlyMap<string, boolean>;
  /** The oldest version is no longer served. */
  isRetired: boolean;
}

export function statusPage({ use, losses, agentsUp, isRetired }: ServerStatus, now = Date.now()): string {
  const total = sumCounts(use.byAgent.values());
  const clients = [...use.oldClients.values()].sort((one, other) => other.lastSeen - one.lastSeen);
  const ago = (time: number) => html`<time title="${utc(time)}">${formatDuration(now - time)} ago</time>`;
  const clientRows = clients.map(({ userAgent, calls, lastSeen, lastAgent }) => [
    userAgent || html`<span class="quiet">no User-Agent</span>`,
    formatNumber(calls),
    ago(lastSeen),
    lastAgent || '/',
  ]);
  const agentRows = [...agentsUp].map(([path, isUp]) => {
    const counts = use.byAgent.get(path);
    return [
      path || '/',
      isUp ? html`<b class="good">Up</b>` : html`<b class="bad">Down</b>`,
      ...VERSION_IDS.map((id) => formatNumber(counts?.[id] ?? 0)),
    ];
  });

  return page(
    `Can I retire ${OLDEST} yet?`,
    html`<p class="verdict">${verdict(total, clients[0]?.lastSeen, use.since, isRetired, now)}</p>
<p class="quiet">Counted by this process alone, since <time>${utc(use.since)}</time> (${formatDuration(now - use.since)}).</p>
<h2>Share of calls</h2>
<p>${VERSION_IDS.map((id) => html`<span class="${id === OLDEST ? 'old' : 'new'}">■</span> ${id}: ${formatShare(id, total)} &ensp; `)}</p>
${chart(use, now)}
<h2>Clients that still speak ${OLDEST}</h2>
${clients.length > 0 ? table(['User agent', 'Calls', 'Last seen', 'Last called'], clientRows) : html`<p class="quiet">None has been seen.</p>`}
${use.hasForgottenClients && html`<p class="quiet">There were more than fit here.</p>`}
<h2>Agents</h2>
${table(['Path', 'Health', ...VERSION_IDS.map((id) => `${id} calls`)], agentRows)}
${
  losses.size > 0 &&
  html`<h2>Left out by translation</h2>${table(
    ['Loss', 'Times'],
    [...losses].map(([loss, count]) => [loss, formatNumber(count)]),
  )}`
}
<p class="quiet">The same figures are at <a href="metrics">/metrics</a>.</p>`,
    15,
  );
}

function verdict(
  total: CallCounts,
  lastOlder: number | undefined,
  since: number,
  isRetired: boolean,
  now: number,
): Html {
  const quietMs = now - (lastOlder ?? since);
  if (isRetired)
    return html`<b>${OLDEST} is retired.</b> ${formatNumber(total[OLDEST] ?? 0)} of its calls have been refused.`;
  if (totalOf(total) === 0) return html`<b class="warn">Too early to tell.</b> There have been no calls.`;
  if (quietMs >= QUIET_ENOUGH_MS)
    return html`<b class="good">Yes.</b> No ${OLDEST} call in ${formatDuration(quietMs)}. Restart with <code>--versions ${NEWER.join(',')}</code>.`;
  if (lastOlder === undefined)
    return html`<b class="warn">Too early to tell.</b> No ${OLDEST} call yet, but only ${formatDuration(quietMs)} of a week has been counted.`;
  return html`<b class="bad">Not yet.</b> ${formatShare(OLDEST, total)} spoke ${OLDEST}, the last of them ${formatDuration(quietMs)} ago.`;
}

const [WIDTH, HEIGHT, LEFT, TOP] = [920, 160, 40, 8];

/** A stacked bar for each period, with the oldest version at the bottom, where its fall is easiest to read. */
function chart(use: VersionUse, now: number): Html {
  const slots = Math.max(use.periodAt(now) + 1, 30);
  const step = (WIDTH - LEFT) / slots;
  const bars = use.periods.map((counts, index) => {
    if (!counts || totalOf(counts) === 0) return undefined;
    // A single call stays visible among thousands.
    const calls = counts[OLDEST] ?? 0;
    const older = calls && Math.max((calls / totalOf(counts)) * HEIGHT, 2);
    const bar = (kind: string, y: number, height: number) =>
      html`<rect class="${kind}" x="${LEFT + index * step}" y="${TOP + y}" width="${step * 0.85}" height="${height}"/>`;
    return html`<g><title>${utc(use.since + index * use.periodMs)}: ${formatShare(OLDEST, counts)} spoke ${OLDEST}</title>${bar('new', 0, HEIGHT - older)}${bar('old', HEIGHT - older, older)}</g>`;
  });
  const grid = [0, 50, 100].map((percent) => {
    const y = TOP + HEIGHT * (1 - percent / 100);
    return html`<line x1="${LEFT}" x2="${WIDTH}" y1="${y}" y2="${y}"/><text x="${LEFT - 6}" y="${y + 4}" text-anchor="end">${percent}%</text>`;
  });
  const baseline = TOP + HEIGHT + 18;
  return html`<svg viewBox="0 0 ${WIDTH} ${baseline + 4}" role="img" aria-label="Each version's share of calls over time">${grid}${bars}
<text x="${LEFT}" y="${baseline}">${utc(use.since)}</text>
<text x="${(LEFT + WIDTH) / 2}" y="${baseline}" text-anchor="middle">a bar is ${formatDuration(use.periodMs)}</text>
<text x="${WIDTH}" y="${baseline}" text-anchor="end">${utc(use.since + slots * use.periodMs)}</text></svg>`;
}

const formatNumber = (value: number) => value.toLocaleString('en-US');
const pluralize = (value: number, unit: string) => `${formatNumber(value)} ${unit}${value === 1 ? '' : 's'}`;

function formatShare(version: string, counts: CallCounts): string {
  const part = counts[version] ?? 0;
  const percent = part && (part / totalOf(counts)) * 100;
  return `${pluralize(part, 'call')} (${percent > 0 && percent < 0.1 ? 'under 0.1' : Number(percent.toFixed(1))}%)`;
}

function formatDuration(ms: number): string {
  if (ms >= 2 * DAY_MS) return pluralize(Math.floor(ms / DAY_MS), 'day');
  if (ms >= 7_200_000) return pluralize(Math.floor(ms / 3_600_000), 'hour');
  return ms >= 60_000 ? pluralize(Math.floor(ms / 60_000), 'minute') : pluralize(Math.floor(ms / 1000), 'second');
}
