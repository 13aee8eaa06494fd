import { type Html, type HtmlContent, html, utc } from '../../../server/pages/html.js';

export const DAY_MS = 86_400_000;

export const formatNumber = (value: number) => value.toLocaleString('en-US');
export const pluralize = (value: number, unit: string) => `${formatNumber(value)} ${unit}${value === 1 ? '' : 's'}`;

export function formatPercent(part: number, total: number): string {
  const percent = part && (part / total) * 100;
  return `${percent > 0 && percent < 0.1 ? 'under 0.1' : Number(percent.toFixed(1))}%`;
}

export function formatDuration(ms: number): string {
  if (ms >= 2 * DAY_MS) return pluralize(Math.floor(ms / DAY_MS), 'day');
  if (ms >= 7_200_000) return pluralize(Math.floor(ms / 3_600_000), 'hour');
  if (ms >= 60_000) return pluralize(Math.floor(ms / 60_000), 'minute');
  return pluralize(Math.floor(Math.max(ms, 0) / 1000), 'second');
}

/** To two digits, which is as exact as the buckets are. */
export function formatLatency(ms: number): string {
  const rounded = Number(ms.toPrecision(2));
  return rounded < 1000 ? `${rounded} ms` : `${rounded / 1000} s`;
}

export function ago(time: number, now: number): Html {
  return html`<time title="${utc(time)}">${now - time < 1000 ? 'just now' : `${formatDuration(now - time)} ago`}</time>`;
}

/** A path that may break only after a slash, unless a segment is too long for a line. */
export function wrappablePath(path: string): Html {
  return html`${(path || '/').split(/(?<=[^/]\/)(?!\/)/).map((segment) => html`<span class="segment">${segment}</span>`)}`;
}

/** A table that turns into a list of labelled blocks on a narrow screen. A row's first cell heads its block. */
export function responsiveTable(headings: string[], rows: HtmlContent[][]): Html {
  const row = (cells: HtmlContent[]) =>
    html`<tr>${cells.map((cell, index) => html`<td data-label="${headings[index]}">${cell}</td>`)}</tr>`;
  return html`<table class="records"><thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody></table>`;
}
