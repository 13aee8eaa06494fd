import { sha256 } from '../../model/hash.js';
import { Html, html } from './html.js';

const BASE_STYLE = `
:root { color-scheme: light dark; --page: #fff; --text: #1b1f24; --quiet: #59636e; --line: #d9dee4; --panel: #f5f7f9;
  --link: #1a5fc8; --good: #146c36; --bad: #b3261e; --warn: #855600 }
@media (prefers-color-scheme: dark) { :root { --page: #111418; --text: #e6e9ed; --quiet: #9aa4af; --line: #313842;
  --panel: #1a1f26; --link: #7db1ff; --good: #5fd08a; --bad: #ff8f85; --warn: #f0bd55 } }
* { box-sizing: border-box }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 52rem;
  margin: 0 auto; padding: clamp(1.25rem, 5vw, 3rem) 1rem 3rem; overflow-wrap: anywhere }
h1 { font-size: clamp(1.5rem, 5vw, 2rem); line-height: 1.2; margin: 0 0 .5rem }
h2 { font-size: 1.2rem; margin: 2.25rem 0 .75rem } h3 { font-size: 1rem; margin: 0 }
p { margin: .5rem 0 } a { color: var(--link); text-underline-offset: .15em }
code, pre { font: .85rem/1.55 ui-monospace, Menlo, Consolas, monospace }
pre { margin: .5rem 0; padding: .75rem; background: var(--panel); border: 1px solid var(--line); border-radius: 8px;
  white-space: pre-wrap; -webkit-user-select: all; user-select: all }
.quiet { color: var(--quiet) } .good { color: var(--good) } .bad { color: var(--bad) } .warn { color: var(--warn) }
.cards { list-style: none; margin: 0; padding: 0; display: grid; gap: .75rem; grid-template-columns: minmax(0, 1fr) }
p + .cards, pre + p { margin-top: 1rem }
.cards > li { border: 1px solid var(--line); border-radius: 8px; padding: .8rem 1rem }
.cards > li > :last-child { margin-bottom: 0 }`;

export interface Document {
  markup: string;
  /** Its Content-Security-Policy. */
  policy: string;
}

/** A page for the public, with a style of its own. It may load nothing, run nothing and have no other style. */
export function document(title: string, ownStyle: string, body: Html): Document {
  const style = BASE_STYLE + ownStyle;
  const hash = `${sha256(style).replaceAll('-', '+').replaceAll('_', '/')}=`;
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; img-src data:; base-uri 'none'; form-action 'none'`;
  const { markup } = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Html(style)}</style>
<main>${body}</main>
</html>`;
  return { markup, policy };
}

/** A URL or path that wraps at its slashes, sooner than in mid-word. */
export function breakable(path: string): Html {
  return html`${path.split(/(?<=[^/:]\/)/).map((segment, index) => html`${index > 0 && html`<wbr>`}${segment}`)}`;
}

/** A link if `url` is a web address, and otherwise its text alone. */
export function link(url: string | undefined, text: Html | string): Html {
  const isWeb = url !== undefined && /^https?:\/\//i.test(url) && URL.canParse(url);
  return isWeb ? html`<a href="${new URL(url).href}" rel="noreferrer nofollow">${text}</a>` : html`${text}`;
}
