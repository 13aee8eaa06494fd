import { type Html, html, utc } from '../../../server/pages/html.js';
import { totalOf } from '../../usage/usage.js';
import { type ErrorEntry, RECENT_MINUTES } from '../activity.js';
import {
  ago,
  formatDuration,
  formatLatency,
  formatNumber,
  formatPercent,
  pluralize,
  responsiveTable,
  wrappablePath,
} from './format.js';
import { page, table } from './layout.js';
import { retirement } from './retirement.js';
import type { AgentStatus, ServerStatus } from './status.js';
import { STYLE } from './style.js';

const REFRESH_SECONDS = 15;
const SHOWN_FAILURES = 8;
const SHOWN_REFUSALS = 5;

/** The page that an operator opens in an outage, so trouble comes first. */
export function statusPage(status: ServerStatus): string {
  const { agents, url, machine, isGateway, losses, startedAt, now } = status;
  const [first] = agents;
  const name = agents.length === 1 && first ? nameOf(first) : pluralize(agents.length, 'agent');
  const isFresh = agents.every(({ recent, ledger }) => recent.calls + totalOf(ledger?.usage.calls ?? {}) === 0);
  return page(
    `${isGateway ? 'Gateway' : 'Server'} for ${name}`,
    html`${STYLE}<p class="quiet">${wrappablePath(url)} · on ${machine} · <span class="nowrap">running for ${formatDuration(now - startedAt)}</span></p>
${banner(status)}
${agents.map((agent) => agent.troubles.length > 0 && troubleCard(agent, now))}
${isFresh && nextSteps(status)}
${errorList('Latest failures', status, 'failures', SHOWN_FAILURES)}
<h2>Agents</h2>
<p class="quiet">This process's calls in the last ${RECENT_MINUTES} minutes, and its repairs since it started.</p>
${responsiveTable(['Agent', 'Calls', 'Failed', 'Latency', 'Repairs'], agents.map(agentRow))}
${errorList('Latest refusals', status, 'refusals', SHOWN_REFUSALS)}
${retirement(status)}
${
  losses.length > 0 &&
  html`<h2>Left out by translation</h2>${table(
    ['Loss', 'Times'],
    losses.map(([loss, count]) => [loss, formatNumber(count)]),
  )}`
}
<p class="quiet">As of <time>${utc(now)}</time>. This page reloads every ${REFRESH_SECONDS} s. Prometheus can read <a href="metrics">/metrics</a>.</p>`,
    REFRESH_SECONDS,
  );
}

/** An agent whose card has never been read has no name. */
function nameOf({ name, path, address }: AgentStatus): string {
  return name?.slice(0, 100) || path || address || 'an agent';
}

function banner({ agents, isClosing }: ServerStatus): Html {
  const down = agents.filter(({ isUp }) => !isUp).length;
  const troubled = agents.filter(({ troubles }) => troubles.length > 0).length - down;
  const some = (count: number) =>
    agents.length === 1 ? 'The agent is' : `${count} of ${agents.length} agents ${count === 1 ? 'is' : 'are'}`;
  const say = (tone: string, headline: string, more?: string | false) =>
    html`<p class="banner is-${tone}"><b>${headline}.</b> ${more}</p>`;
  if (isClosing) return say('warn', 'This server is shutting down');
  if (down === agents.length) return say('bad', `${some(down)} down`, '/readyz answers 503.');
  if (down > 0) return say('bad', `${some(down)} down`, troubled > 0 && `${troubled} more in trouble.`);
  if (troubled > 0) return say('warn', `${some(troubled)} in trouble`);
  return say('good', agents.length === 1 ? 'The agent is up' : `All ${agents.length} agents are up`);
}

function stateOf({ isUp, troubles }: AgentStatus): [tone: string, label: string] {
  return !isUp ? ['bad', 'Down'] : troubles.length > 0 ? ['warn', 'In trouble'] : ['good', 'Up'];
}

function heading(agent: AgentStatus): Html {
  const [tone, label] = stateOf(agent);
  const { name, path } = agent;
  return html`<span class="badge is-${tone}">${label}</span> <b>${nameOf(agent)}</b> ${Boolean(name && path) && html`<span class="quiet segment">${wrappablePath(path)}</span>`}`;
}

function troubleCard(agent: AgentStatus, now: number): Html {
  const { troubles, address, recent } = agent;
  const { calls, failed, open } = recent;
  return html`<section class="card is-${stateOf(agent)[0]}"><h3>${heading(agent)}</h3>
${troubles.map(({ since, reason, evidence }) => html`<p><b>${reason}.</b> ${evidence}</p><p>Since <time>${utc(since)}</time>, ${ago(since, now)}.</p>`)}
<p class="quiet">${failed > 0 && `${formatNumber(failed)} of ${pluralize(calls, 'call')} failed in the last ${RECENT_MINUTES} minutes. `}${open > 0 && `${pluralize(open, 'call')} still open. `}${address && html`The agent is at ${wrappablePath(address)}`}</p></section>`;
}

function nextSteps({ agents, url }: ServerStatus): Html {
  const agentUrl = url + ((agents.find(({ isUp }) => isUp) ?? agents[0])?.path ?? '');
  return html`<section class="card is-new"><h2>No calls yet. What to do next</h2><ol>
<li>Send a message, and see it counted here:<code>npx a2a-interop send ${wrappablePath(agentUrl)} "hello"</code></li>
<li>Find out which clients can connect:<code>npx a2a-interop check ${wrappablePath(agentUrl)}</code></li>
<li>Give that address to your callers. After a week of calls, this page can say whether they still need the old version.</li>
</ol></section>`;
}

function agentRow(agent: AgentStatus) {
  const { address, wires, repairs, recent } = agent;
  const { calls, failed, refused, open, latency } = recent;
  const none = html`<span class="quiet">–</span>`;
  return [
    html`${heading(agent)}${address && html`<small>${wrappablePath(address)}${wires && ` · ${wires}`}</small>`}`,
    html`${formatNumber(calls)}${refused > 0 && html`<small class="nowrap">${formatNumber(refused)} refused</small>`}${open > 0 && html`<small class="nowrap">${formatNumber(open)} open</small>`}`,
    failed > 0 ? html`<b class="bad">${formatNumber(failed)}</b><small>${formatPercent(failed, calls)}</small>` : '0',
    latency
      ? html`<span class="nowrap">${formatLatency(latency.medianMs)} median</span><small class="nowrap">${formatLatency(latency.p95Ms)} p95</small>`
      : none,
    repairs.map(
      ([repair, count]) =>
        html`<div class="wide nowrap">${repair} <span class="quiet">× ${formatNumber(count)}</span></div>`,
    ),
  ];
}

function errorList(title: string, { agents, now }: ServerStatus, kind: 'failures' | 'refusals', limit: number) {
  const latestFirst = (one: ErrorEntry, other: ErrorEntry) => other.lastAt - one.lastAt;
  // Each agent's latest is chosen before anyone's second, so that one busy agent cannot hide the rest.
  const entries = agents
    .flatMap(({ recent }) => recent[kind].map((entry, place) => ({ ...entry, place })))
    .sort((one, other) => one.place - other.place || latestFirst(one, other))
    .slice(0, limit)
    .sort(latestFirst);
  if (entries.length === 0) return undefined;
  const rows = entries.map(({ agent, operation, caller, code, reason, count, lastAt }) => [
    html`${agents.length > 1 && html`<b>${wrappablePath(agent)}</b> `}${reason}<small>${code}${operation && ` · ${operation === 'extensionMethod' ? "the agent's own method" : operation}`}</small>`,
    caller ?? 'Unknown',
    formatNumber(count),
    ago(lastAt, now),
  ]);
  return html`<h2>${title}</h2>${responsiveTable(['Error', 'Caller', 'Times', 'Last'], rows)}`;
}
