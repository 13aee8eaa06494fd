// Reads the public API from the built declarations, which leave out whatever is internal.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PAGES } from './pages.js';

// TypeScript 7 has no stable compiler API, so this uses the TypeScript that API Extractor brings.
const require = createRequire(import.meta.url);
const ts = createRequire(require.resolve('@microsoft/api-extractor'))('typescript');

const ROOT = join(import.meta.dirname, '../..');
const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** The declaration files of an entry point. Node's comes first, since it has the most. */
function filesOf(entry) {
  const target = exports[entry];
  const files = typeof target === 'string' ? [target] : [target.node, target.default].filter(Boolean);
  return files.map((file) => file.replace(/js$/, 'd.ts'));
}

function commentOf(node) {
  const comment = ts.getJSDocCommentsAndTags(node).findLast(ts.isJSDoc);
  const examples = comment?.tags?.filter(({ tagName }) => tagName.text === 'example') ?? [];
  return {
    text: ts.getTextOfJSDocComment(comment?.comment) ?? '',
    examples: examples.map((tag) => ts.getTextOfJSDocComment(tag.comment)),
  };
}

function codeOf(node) {
  const code = node.getText().replace(/^export (declare )?|^ *(#private|private .*);\n|;$/gm, '');
  if (ts.isMethodSignature(node)) return `function ${code}`;
  return ts.isVariableDeclaration(node) ? `const ${code}` : code;
}

function memberOf(node) {
  const name = ts.isConstructorDeclaration(node) ? 'constructor' : (node.name?.getText() ?? '(call)');
  const parameters = node.parameters?.map((parameter) => parameter.getText()).join(', ');
  const type = (node.type ?? node.initializer)?.getText();
  const generics = node.typeParameters ? `<${node.typeParameters.map((each) => each.getText()).join(', ')}>` : '';
  const signature = parameters === undefined ? type : `${generics}(${parameters})${type ? ` => ${type}` : ''}`;
  return { name, type: signature, ...commentOf(node) };
}

/** Each page of `PAGES`, with an item for each of its exports. A name that differs by runtime has an item for each. */
export function extractApi() {
  const listed = ['./package.json', ...PAGES.flatMap(({ entries }) => entries)];
  const unlisted = Object.keys(exports).filter((entry) => !listed.includes(entry));
  if (unlisted.length) throw new Error(`scripts/api-docs/pages.js has no page for ${unlisted}`);

  const pathsOf = (page) => (page.files ?? page.entries.flatMap(filesOf)).map((file) => join(ROOT, file));
  const program = ts.createProgram(PAGES.flatMap(pathsOf), { strict: true, module: ts.ModuleKind.NodeNext, types: [] });
  const checker = program.getTypeChecker();
  const described = new Set();

  /** The shim's `const f: Installed['f']` is described where `f` is a method. */
  function declarationsOf({ declarations }) {
    const [{ type, name }] = declarations;
    if (!type || !ts.isIndexedAccessTypeNode(type) || commentOf(declarations[0]).text) return declarations;
    return checker.getTypeFromTypeNode(type.objectType).getProperty(name.text)?.declarations ?? declarations;
  }

  /** The members of an interface or class, with those that it inherits from our own types. */
  function membersOf(symbol, node) {
    if (!ts.isInterfaceDeclaration(node) && !ts.isClassDeclaration(node)) return [];
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    const signatures = [type, checker.getTypeOfSymbol(symbol)].flatMap((each) => [
      ...each.getCallSignatures(),
      ...each.getConstructSignatures(),
    ]);
    const isPublic = (member) =>
      member &&
      !program.isSourceFileDefaultLibrary(member.getSourceFile()) &&
      !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.NonPublicAccessibilityModifier) &&
      !/^[#[]/.test(member.name?.getText() ?? '');
    return [
      ...signatures.map(({ declaration }) => ({ member: declaration })),
      ...type.getProperties().map(({ declarations, flags }) => ({ member: declarations?.[0], flags })),
    ]
      .filter(({ member }) => isPublic(member))
      .map(({ member, flags }) => ({
        ...memberOf(member),
        isOptional: Boolean(flags & ts.SymbolFlags.Optional),
        isInherited: member.parent !== node,
        isExport: described.has(member),
      }));
  }

  function itemsOf(exported) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const nodes = declarationsOf(symbol);
    const [node] = nodes;
    if (described.has(node)) return [];
    described.add(node);
    const comments = nodes.map(commentOf);
    return {
      name: exported.name,
      aliasOf: symbol.name === exported.name ? undefined : symbol.name,
      keyword: /^\w+/.exec(codeOf(node))[0],
      code: nodes.map(codeOf),
      text: comments.map(({ text }) => text).join('\n\n'),
      examples: comments.flatMap(({ examples }) => examples),
      members: membersOf(symbol, node),
      bases: node.heritageClauses?.flatMap(({ types }) => types.map((type) => type.getText())) ?? [],
    };
  }

  const exportsOf = (path) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)));
  return PAGES.map((page) => ({
    ...page,
    main: page.main.split(/\s+/),
    items: pathsOf(page).flatMap(exportsOf).flatMap(itemsOf),
  }));
}
