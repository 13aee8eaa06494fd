// Turns the extracted API into Markdown.
const NOTICE = "<!-- Written by `npm run docs:api`. To change it, edit the source's comments. -->";

const isValue = ({ keyword }) => keyword === 'function' || keyword === 'const';
// A type's heading has its keyword, so that `testAgent` and `TestAgent` have different anchors.
const headingOf = (item) => (isValue(item) ? item.name : `${item.keyword} ${item.name}`);
const importsOf = ({ entries }) => entries.map((entry) => `\`a2a-interop${entry.slice(1)}\``).join(', ');
const paragraphs = (...blocks) => blocks.flat().filter(Boolean).join('\n\n');
const fenced = (code) => `\`\`\`ts\n${code}\n\`\`\``;
const withoutComments = (code) => code.replace(/\/\*\*.*?\*\//gs, '');
const oneLine = (text) => text.replace(/\s+/g, ' ').replaceAll('; }', ' }');
const row = (cells) => `| ${cells.map((cell) => oneLine(cell).replaceAll('|', '\\|')).join(' | ')} |`;
const table = (head, rows) => [row(head), `|${'---|'.repeat(head.length)}`, ...rows.map(row)].join('\n');

/** Declaration files put a union on one line however long it is, and an object type on many however short. */
function layOut(code) {
  if (!code.includes('/**') && oneLine(code).length <= 120) return oneLine(code);
  return /^type \w+ = '/.test(code) ? code.replace(/ [=|] '/g, (at) => `${at.includes('=') ? ' =' : ''}\n  | '`) : code;
}

function renderItem(item, isMain, links) {
  if (item.aliasOf)
    return paragraphs(`### ${headingOf(item)}`, `Another name for the type ${links.get(item.aliasOf)}.`);
  const members = item.members.filter(({ isInherited, isExport }) => !isExport && (isMain || !isInherited));
  const hasTable = members.length > 0 && members.every(({ text }) => text);
  const rows = members.map(({ name, isOptional, type, text }) => [
    `\`${name}${isOptional ? '?' : ''}\``,
    `\`${withoutComments(type)}\``,
    text,
  ]);
  const exported = item.members.filter(({ isExport }) => isExport).map(({ name }) => links.get(name));
  const bases = hasTable && !isMain ? item.bases : [];
  const code = hasTable || exported.length ? [] : item.code;
  const shown = withoutComments([...code, ...bases, ...members.map(({ type }) => type)].join(' '));
  const related = [...new Set(shown.match(/\b[A-Z]\w+/g))].filter((name) => name !== item.name && links.has(name));

  return paragraphs(
    `### ${headingOf(item)}`,
    item.text,
    code.length > 0 && fenced(code.map(layOut).join('\n')),
    bases.length > 0 && `Extends ${bases.map((base) => `\`${oneLine(base)}\``).join(', ')}.`,
    hasTable && table(['Name', 'Type', 'Description'], rows),
    exported.join(', '),
    item.examples.flatMap((example) => ['Example:', fenced(example)]),
    members.flatMap(({ name, examples }) => examples.flatMap((code) => [`Example of \`${name}\`:`, fenced(code)])),
    related.length > 0 && `Types: ${related.map((name) => links.get(name)).join(', ')}.`,
  );
}

function sectionsOf({ items, main }) {
  const unique = items.filter((item) => item === items.find(({ name }) => name === item.name));
  const rest = unique.filter(({ name }) => !main.includes(name));
  const byName = (a, b) => a.name.localeCompare(b.name, 'en');
  return Object.entries({
    'Main API': main.map((name) => unique.find((item) => item.name === name)),
    'Other functions and constants': rest.filter(isValue).sort(byName),
    'Other types': rest.filter((item) => !isValue(item)).sort(byName),
  }).filter(([, section]) => section.length > 0);
}

/** The text of each file of docs/reference/api, by its name. */
export function renderApi(pages) {
  const linkTo = (page, item) =>
    `[\`${item.name}\`](${page.name}.md#${headingOf(item).toLowerCase().replace(' ', '-')})`;
  const links = new Map(pages.flatMap((page) => page.items.map((item) => [item.name, linkTo(page, item)])));
  const listOf = (names) => names.map((name) => links.get(name)).join(', ');

  const renderPage = (page) =>
    paragraphs(
      `# ${page.title}`,
      NOTICE,
      `Import from ${importsOf(page) || '`a2a-interop`, `/server`, `/client` or `/wire`'}. ${page.about}`,
      `Start with ${listOf(page.main)}. The [index](README.md) lists the other pages.`,
      sectionsOf(page).flatMap(([title, items]) => [
        `## ${title}`,
        ...items.map((item) => renderItem(item, page.main.includes(item.name), links)),
      ]),
    );
  const index = paragraphs(
    '# API reference',
    NOTICE,
    'Every export of the package, by entry point. A name that several entry points export is described once.',
    table(
      ['Page', 'Import from', 'Main exports'],
      [...pages.slice(1), pages[0]].map((page) => [
        `[${page.title}](${page.name}.md)`,
        importsOf(page) || 'Several',
        listOf(page.main),
      ]),
    ),
    'To learn a task step by step, see [the guides](../../README.md).',
  );
  return Object.fromEntries([
    ['README.md', `${index}\n`],
    ...pages.map((page) => [`${page.name}.md`, `${renderPage(page)}\n`]),
  ]);
}
