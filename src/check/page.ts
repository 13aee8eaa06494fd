import { BINDING_NAMES } from '../model/operations.js';
import { html, page, table, utc } from '../server/pages/html.js';
import { type Cell, notesOf, type Report, rowsOf, summaryOf } from './report.js';

const SEVERITY_CLASSES = { error: 'bad', warning: 'warn', info: 'quiet nowrap' };
const TONE_CLASSES: Record<Cell['tone'], string> = { good: 'good', mixed: 'warn', bad: 'bad', quiet: 'quiet nowrap' };

/** The report as one HTML file that needs nothing else. */
export function reportPage(url: string, report: Report): string {
  const { findings, repairs } = report;
  const rows = rowsOf(report).map(({ version, name, cells }) => [
    html`<b class="nowrap">${version}</b>`,
    html`<span class="nowrap">${name}</span>`,
    ...cells.map(({ text, tone }) => html`<b class="${TONE_CLASSES[tone]}">${text}</b>`),
  ]);
  const repairRows = repairs.map(({ code, message }) => [html`<span class="nowrap">${code}</span>`, message]);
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
${table(['Version', 'SDK', ...BINDING_NAMES], rows)}
${notesOf(report).map((note) => html`<p class="quiet">${note}</p>`)}
<h2>Findings</h2>
${findings.length > 0 ? table(['Severity', 'Code', 'What, and what to do'], findingRows) : html`<p class="quiet">None.</p>`}
${repairs.length > 0 && html`<h2>What the gateway would repair</h2>${table(['Code', 'Repair'], repairRows)}`}`,
  );
}
