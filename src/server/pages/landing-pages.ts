import type { AgentCard, AgentSkill } from '../../model/card.js';
import { shellWord } from '../../model/shell.js';
import type { ProtocolVersion } from '../../wire/version.js';
import { cardUrlOf, type ListedAgent } from './directory.js';
import { breakable, type Document, document, link } from './document.js';
import { type Html, html } from './html.js';
import { credentialsFor, sampleCall } from './sample-call.js';

const STYLE = `
.kind { color: var(--quiet); font-size: .8rem; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; margin: 0 0 .35rem }
.lead { font-size: 1.1rem; white-space: pre-line }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .35rem 1.25rem; margin: 1.25rem 0 0;
  padding-top: 1rem; border-top: 1px solid var(--line) }
pre { font-size: clamp(.75rem, 3vw, .85rem) }
dt { color: var(--quiet) } dd { margin: 0 }
.cards p { margin: .3rem 0 } .call { margin-top: 1.25rem }
.tags { display: flex; flex-wrap: wrap; gap: .35rem; padding-top: .25rem }
.tags span { font-size: .8rem; color: var(--quiet); background: var(--panel); border-radius: 1rem; padding: .1rem .6rem }
.agents p:not(.quiet) { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 4; overflow: hidden }
@media (min-width: 44rem) { .cards { grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)) } }`;

export interface AgentView {
  /** With the server's own interfaces. */
  card: AgentCard;
  url: string;
  versions: readonly ProtocolVersion[];
  authenticates: boolean;
  /** For an agent that has the root of a server with more. */
  others: ListedAgent[];
}

export function agentPage(view: AgentView): Document {
  const { card, url, versions, others } = view;
  const { name, description, skills, provider, documentationUrl } = card;
  const bindings = [...new Set(card.supportedInterfaces.map(({ protocolBinding }) => protocolBinding))];
  const row = (term: string, value: Html | string | undefined) => value && html`<dt>${term}</dt><dd>${value}</dd>`;
  return document(
    name,
    STYLE,
    html`<p class="kind">A2A agent</p>
<h1 dir="auto">${name}</h1>
<p class="lead" dir="auto">${description}</p>
<dl>
${row('URL', html`<code>${breakable(url)}</code>`)}
${row('Card', link(cardUrlOf(url), 'agent-card.json'))}
${row('Speaks', `A2A ${versions.map(({ id }) => id).join(' and ')}, over ${bindings.join(', ')}`)}
${row('Release', card.version)}
${row('Provider', provider && link(provider.url, provider.organization))}
${row('Docs', documentationUrl && link(documentationUrl, breakable(documentationUrl)))}
</dl>
${skills.length > 0 && html`<h2>Skills</h2><ul class="cards">${skills.map(skillItem)}</ul>`}
<h2>Send it a message</h2>
<p class="quiet">Select a command, and paste it into a shell. ${credentialsNote(view)}</p>
${versions.map((version) => html`<h3 class="call">A2A ${version.id}</h3><pre>${sampleCall(card, url, version)}</pre>`)}
${others.length > 0 && html`<h2>Other agents on this server</h2>${agentList(others)}`}`,
  );
}

function credentialsNote({ card, authenticates }: AgentView): Html | false {
  const names = credentialsFor(card).map(
    ({ variable }, index) => html`${index > 0 && ' and '}<code>${variable}</code>`,
  );
  if (names.length > 0) return html`The agent needs credentials, so first set ${names}.`;
  return authenticates && html`Add your credentials: the agent needs some, and its card does not say which.`;
}

function skillItem({ name, description, tags, examples = [] }: AgentSkill): Html {
  return html`<li><h3 dir="auto">${name}</h3><p dir="auto">${description}</p>
${examples.slice(0, 3).map((example) => html`<p class="quiet" dir="auto"><q>${example}</q></p>`)}
${tags.length > 0 && html`<div class="tags">${tags.map((tag) => html`<span>${tag}</span>`)}</div>`}</li>`;
}

function agentList(agents: ListedAgent[]): Html {
  const item = ({ name, description, path, url, cardUrl }: ListedAgent) =>
    name === undefined
      ? html`<li><h3>${link(url, breakable(path))}</h3><p class="warn">Its card cannot be read just now.</p></li>`
      : html`<li><h3 dir="auto">${link(url, name || path)}</h3><p dir="auto">${description}</p>
<p class="quiet"><code>${breakable(path)}</code> · ${link(cardUrl, 'card')}</p></li>`;
  return html`<ul class="cards agents">${agents.map(item)}</ul>`;
}

/** It says the same whether or not any agent is left out. */
export function fleetPage(agents: ListedAgent[], url: string, authenticates: boolean): Document {
  const count = agents.length === 1 ? '1 agent' : `${agents.length || 'No'} agents`;
  return document(
    'A2A agents',
    STYLE,
    html`<p class="kind">A2A server</p>
<h1>${count}${agents.length === 0 && ' to show'}</h1>
${agents.length > 0 && html`<p class="quiet">Each has its own URL. Open one to see its skills and how to call it.</p>`}
${agentList(agents)}
<h2>From a shell</h2>
<p class="quiet">This list as JSON.${authenticates && ' Add your credentials to see any agents that only some callers may use.'}</p>
<pre>curl ${shellWord(url)}</pre>
<p class="quiet">Check which clients can connect to each agent.</p>
<pre>a2a-interop check ${shellWord(url)}</pre>`,
  );
}

export function problemPage(title: string, reason: string): Document {
  return document(title, STYLE, html`<p class="kind">A2A agent</p><h1>${title}</h1><p class="lead">${reason}</p>`);
}
