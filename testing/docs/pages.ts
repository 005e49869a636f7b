import { readdirSync, readFileSync } from 'node:fs';
import MarkdownIt from 'markdown-it';
import { packagePath } from '../../platform/installation.ts';

export interface Snippet {
  /** A fence's language, `inline`, or empty for an indented block. */
  readonly language: string;
  readonly text: string;
  readonly line: number;
  /** The paragraph before a block, which may name its file. */
  readonly introduction: string;
}

function pageAt(path: string) {
  const text = readFileSync(packagePath(path), 'utf8');
  const tokens = new MarkdownIt().parse(text, {});
  const snippets: Snippet[] = [];
  const links: string[] = [];
  const anchors: string[] = [];
  let [line, introduction] = [0, ''];
  for (const [index, { type, info, content, map, children }] of tokens.entries()) {
    if (map) line = map[0] + 1;
    if (type === 'fence' || type === 'code_block') snippets.push({ language: info, text: content, line, introduction });
    if (type !== 'inline') continue;
    introduction = content;
    if (tokens[index - 1].type === 'heading_open') anchors.push(anchorOf(content));
    for (const child of children) {
      if (child.type === 'code_inline')
        snippets.push({ language: 'inline', text: child.content, line, introduction: '' });
      if (child.type === 'link_open' || child.type === 'image')
        links.push(child.attrGet('href') ?? child.attrGet('src'));
    }
  }
  return { path, text, snippets, links, anchors };
}

/** As GitHub makes it. */
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

const names = readdirSync(packagePath('docs')).filter((name) => name.endsWith('.md'));
export const PAGES = ['README.md', 'CHANGELOG.md', ...names.map((name) => `docs/${name}`)].map(pageAt);

const row = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
export const table = (titles, rows) => `${row(titles)}|${'---|'.repeat(titles.length)}\n${rows.map(row).join('')}`;

/** The lines of a snippet that call `weighbridge`, or that make a folder for it. */
export function commandsIn({ language, text }: Snippet) {
  if (['yaml', 'python', 'ts'].includes(language)) return [];
  const lines = text
    .replace(/ *\\\n */g, ' ')
    .matchAll(/^ *(?:\$ |npx |replay: )?((?:weighbridge|mkdir) .*?)(?: +# (.*))?$/gm);
  return Array.from(lines, ([, command, comment = '']) => ({
    command,
    comment,
    // It has a placeholder or an optional part, or it only names a command.
    isSynopsis: / (\[|[A-Z]{3})/.test(command) || (language === 'inline' && /^weighbridge \w+$/.test(command)),
  }));
}
