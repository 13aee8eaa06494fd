import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/cli.ts';

const pagesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `${folder}/${name}`);

/** The pages that are in the package. */
export const MANUAL = ['README.md', 'CHANGELOG.md', 'SECURITY.md', ...pagesIn('docs')];
export const PAGES = [...MANUAL, 'CONTRIBUTING.md', ...pagesIn('examples')];

export const read = (page) => readFileSync(join(ROOT, page), 'utf8');

/** A page's fenced blocks. One whose first line is a comment with only a file's name, such as `// agent.ts`, is that file. */
export function blocksOf(page) {
  return [...read(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, code], index) => ({
    page,
    index,
    language,
    code,
    file: /^\/\/ ([\w./-]+\.[jt]s)\n/.exec(code)?.[1],
  }));
}

/** The links of a page that lead to no file or heading under `root`. */
export function brokenLinks(root, page) {
  const textOf = (path) => readFileSync(join(root, path), 'utf8').replace(/^```.*?^```/gms, '');
  const anchors = (path) =>
    [...textOf(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...textOf(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(root, target)) || (anchor && !anchors(target).includes(anchor));
  });
  return broken.map(([link]) => link);
}
