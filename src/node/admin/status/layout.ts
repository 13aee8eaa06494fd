import { Html, type HtmlContent, html } from '../../../server/pages/html.js';

export function table(headings: string[], rows: HtmlContent[][]): Html {
  return html`<div class="scroll"><table>
    <tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr>
    ${rows.map((cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
  </table></div>`;
}

const STYLE = `
  :root { color-scheme: light dark; --text: #1b1f24; --quiet: #5b6570; --line: #d9dee4; --panel: #f5f7f9;
    --good: #146c36; --bad: #b3261e; --warn: #8a5a00; --new: #2563c9; --old: #e08a1e }
  @media (prefers-color-scheme: dark) { :root { --text: #e6e9ed; --quiet: #9aa4af; --line: #343b44; --panel: #1c2127;
    --good: #5fd08a; --bad: #ff8f85; --warn: #f0bd55; --new: #6ea3f7 } }
  body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
  h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
  p, td { overflow-wrap: anywhere } .scroll { overflow-x: auto }
  table { border-collapse: collapse; width: 100% } th { color: var(--quiet); font-weight: 500 }
  th, td { text-align: left; vertical-align: top; padding: .45rem 1rem .45rem 0; border-bottom: 1px solid var(--line) }
  code { font-size: .9em; background: var(--panel); padding: .1em .35em; border-radius: 4px }
  time, .nowrap, .good, .bad, .warn { white-space: nowrap }
  .verdict { font-size: 1.1rem; background: var(--panel); padding: .8rem 1rem; border-radius: 8px }
  .quiet { color: var(--quiet) } .good { color: var(--good) } .bad { color: var(--bad) } .warn { color: var(--warn) }`;

/** A whole page that loads nothing and runs nothing. */
export function page(title: string, body: Html, refreshSeconds?: number): string {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
${refreshSeconds && html`<meta http-equiv="refresh" content="${refreshSeconds}">`}
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Html(STYLE)}</style>
<h1>${title}</h1>
${body}
</html>`.markup;
}
