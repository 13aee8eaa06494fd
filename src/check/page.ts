import { BINDING_NAMES } from '../model/operations.js';
import { html, page, table, utc } from '../node/admin/html.js';
import { type ClientVerdict, NOT_OFFERED, type Report, summaryOf } from './report.js';

const SEVERITY_CLASSES = { error: 'bad', warning: 'warn', info: 'quiet nowrap' };

/** The report as one HTML file that needs nothing else. */
export function reportPage(url: string, report: Report): string {
  const { clients, findings } = report;
  const versions = [...new Set(clients.map(({ version }) => version))];
  const rows = versions.map((version) => [
    html`<b class="nowrap">${version}</b>`,
    ...clients.filter((client) => client.version === version).map(cell),
  ]);
  const findingRows = findings.map(({ severity, code, message, fix }) => {
    const [advice = '', command] = fix.split(/(?=a2a-interop gateway )/);
    return [
      html`<b class="${SEVERITY_CLASSES[severity]}">${severity}</b>`,
      html`<span class="nowrap">${code}</span>`,
      html`${message}<br><span class="quiet">${advice}</span>${command && html`<code>${command}</code>`}`,
    ];
  });
  return page(
    'Who can connect?',
    html`<p class="quiet">${url}, checked ${utc(Date.now())}</p>
<p class="verdict">${summaryOf(report)}</p>
<h2>Stock clients</h2>
${table(['Version', ...BINDING_NAMES], rows)}
<h2>Findings</h2>
${findings.length > 0 ? table(['Severity', 'Code', 'What, and what to do'], findingRows) : html`<p class="quiet">None.</p>`}`,
  );
}

function cell({ ok, problem, sdks }: ClientVerdict) {
  if (problem === NOT_OFFERED) return html`<span class="quiet nowrap">Not offered</span>`;
  const exceptions = ok ? sdks.filter((sdk) => !sdk.ok).map(({ name }) => `Not ${name}.`) : [];
  return html`<b class="${ok ? 'good' : 'bad'}">${ok ? '✓ Yes' : '✗ No'}</b>${[problem ?? [], exceptions].flat().map((note) => html`<br><span class="quiet">${note}</span>`)}`;
}
