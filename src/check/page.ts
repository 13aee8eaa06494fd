import { BINDING_NAMES } from '../model/operations.js';
import { breakable, document } from '../server/pages/document.js';
import { Html, html, utc } from '../server/pages/html.js';
import type { Cell, Finding, FleetReport, Report } from './report.js';
import { fleetSummaryOf, notesOf, passes, rowsOf, summaryOf } from './report.js';

const SEVERITY_CLASSES = { error: 'bad', warning: 'warn', info: 'quiet' };
const TONE_CLASSES: Record<Cell['tone'], string> = { good: 'good', mixed: 'warn', bad: 'bad', quiet: 'quiet' };

const STYLE = `
.verdict { margin: 1.25rem 0; padding: 1rem 1.1rem; border-radius: 10px; color: #fff; background: #17693a }
.verdict.failed { background: #b3261e } .verdict b { font-size: 1.5rem; line-height: 1.2 } .verdict p { margin: .35rem 0 0 }
.verdict { -webkit-print-color-adjust: exact; print-color-adjust: exact }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-size: clamp(.8rem, 3.3vw, 1rem) }
th, td { text-align: left; vertical-align: baseline; padding: .45rem .35rem .45rem 0; border-bottom: 1px solid var(--line) }
th { font-weight: 400 } td { font-weight: 600 } td.quiet { font-weight: 400 } col { width: 34% }
.package { color: var(--quiet) } @media (max-width: 40rem) { .package { display: block; font-size: .9em } }
.group th { padding-top: 1rem; color: var(--quiet); font-size: .85em } .group th:first-child { font-size: 1em; font-weight: 700 }
tbody:first-of-type .group th { padding-top: 0 }
.group th.bad { color: var(--bad) } .group th.able { color: var(--text) }
.cards > .bad, .cards > .warn, .cards > .quiet, .cards > .good { border-left: 4px solid }
.cards p, .cards pre, .cards code { color: var(--text) } .cards .quiet:not(li) { color: var(--quiet) }
.severity { text-transform: capitalize; margin-right: .4rem }
section { margin-top: 3rem; padding-top: .25rem; border-top: 2px solid var(--line) }
section > h2 { margin-top: 1.25rem } section > h3 { margin: 1.75rem 0 .75rem; font-size: 1.05rem }
section .verdict { padding: .7rem 1rem; margin: .75rem 0 } section .verdict b { font-size: 1.1rem }`;

/** The report as one HTML file that needs nothing else. */
export function reportPage(url: string, report: Report | FleetReport): string {
  const ok = 'agents' in report ? report.ok : passes(report);
  const body = html`<h1>Who can connect?</h1>
<p class="quiet">${url}<br>Checked ${utc(Date.now())}</p>
${'agents' in report ? fleetBody(report) : agentBody(report, 'h2')}`;
  return document(`${wordFor(ok)}: who can connect to ${url}?`, STYLE, body).markup;
}

const wordFor = (ok: boolean) => (ok ? 'Passed' : 'Failed');
const markFor = (ok: boolean) => `${ok ? '✓' : '✗'} ${wordFor(ok)}`;

function verdict(ok: boolean, summary: string): Html {
  return html`<div class="verdict ${ok ? 'passed' : 'failed'}"><b>${markFor(ok)}</b><p>${summary}</p></div>`;
}

function fleetBody(fleet: FleetReport): Html {
  const agents = fleet.agents
    .toSorted((one, other) => Number(one.ok) - Number(other.ok))
    .map((report, index) => ({ report, id: `agent-${index + 1}`, path: new URL(report.url).pathname }));
  const items = agents.map(
    ({ report: { ok, url }, id, path }) =>
      html`<li class="${ok ? 'good' : 'bad'}"><b class="severity">${markFor(ok)}</b> <a href="#${id}" title="${url}">${breakable(path)}</a></li>`,
  );
  return html`${verdict(fleet.ok, fleetSummaryOf(fleet))}
<ul class="cards">${items}</ul>
${agents.map(({ report, id, path }) => html`<section id="${id}"><h2>${breakable(path)}</h2>${agentBody(report, 'h3')}</section>`)}`;
}

/** What is wrong comes before the table. */
function agentBody(report: Report, level: 'h2' | 'h3'): Html {
  const { findings, repairs } = report;
  const heading = (text: string) => html`<${new Html(level)}>${text}</${new Html(level)}>`;
  const cards = (title: string, items: Html[]) =>
    items.length > 0 && html`${heading(title)}<ul class="cards">${items}</ul>`;
  const repairItems = repairs.map(
    ({ code, message }) => html`<li><code class="quiet">${code}</code><p>${message}</p></li>`,
  );
  return html`${verdict(passes(report), summaryOf(report))}
${cards('Findings', findings.map(findingItem))}
${heading('Stock clients')}
${clientTable(report)}
${notesOf(report).map((note) => html`<p class="quiet">${note}</p>`)}
${cards('What the gateway would repair', repairItems)}`;
}

function findingItem({ severity, code, message, fix }: Finding): Html {
  const [advice = '', command] = fix.split(/(?=a2a-interop gateway )/);
  return html`<li class="${SEVERITY_CLASSES[severity]}"><b class="severity">${severity}</b> <code class="quiet">${code}</code>
<p>${message.replace(/^(the|it)\b/, (word) => word.charAt(0).toUpperCase() + word.slice(1))}</p><p class="quiet">${advice}</p>${command && html`<pre>${command}</pre>`}</li>`;
}

/** On a narrow screen, the language goes above the package. */
function sdkName(name: string): Html {
  const [language, ...rest] = name.split(' ');
  return html`${language} <span class="package">${rest.join(' ')}</span>`;
}

function clientTable(report: Report): Html {
  const rows = rowsOf(report);
  const groups = [...new Set(rows.map(({ version }) => version))].map((version) => {
    const isAble = report.clients.some((client) => client.version === version && client.ok);
    const lines = rows
      .filter((row) => row.version === version)
      .map(
        ({ name, cells }) =>
          html`<tr><th scope="row">${sdkName(name)}</th>${cells.map(({ text, tone }) => html`<td class="${TONE_CLASSES[tone]}">${text}</td>`)}</tr>`,
      );
    return html`<tbody><tr class="group"><th scope="rowgroup" class="${isAble ? 'able' : 'bad'}">${isAble ? '✓' : '✗'} A2A ${version}</th>
${BINDING_NAMES.map((name) => html`<th scope="col">${name}</th>`)}</tr>${lines}</tbody>`;
  });
  return html`<table><col>${groups}</table>`;
}
