import MarkdownIt from 'markdown-it';
import { SaxesParser } from 'saxes';

/** Every element in the order of the document. The parser throws at anything that XML 1.0 forbids. */
export function elementsOf(xml: string) {
  const [elements, open] = [[], []];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => {
    const element = { tag: name, parent: open.at(-1), attributes: { ...attributes }, text: '' };
    elements.push(element);
    open.push(element);
  });
  parser.on('text', (text) => {
    if (open.length > 0) open.at(-1).text += text;
  });
  parser.on('closetag', () => open.pop());
  parser.write(xml).close();
  return elements;
}

/** The HTML of Markdown with tables, raw HTML and bare links, as on GitHub. */
export const rendered = (markdown: string) => new MarkdownIt({ html: true, linkify: true }).render(markdown);

export const tagsIn = (html: string) => [...new Set([...html.matchAll(/<([^\s/>]+)/g)].map(([, tag]) => tag))].sort();

export const textOf = (html: string) =>
  html
    .replace(/<[^>]*>/g, '')
    .replace(/&(lt|gt|quot|amp);/g, (_, name) => ({ lt: '<', gt: '>', quot: '"', amp: '&' })[name]);

/** The lines that GitHub's runner would obey: `::name ...::` after any indent, and `##[name]` anywhere. */
export function workflowCommandsIn(log: string) {
  const decoded = (text) => text.replace(/%(0D|0A|3A|2C|25)/g, decodeURIComponent);
  return log.split(/[\r\n]/).flatMap((line) => {
    const [, command, fields = '', message = ''] = /^\s*::([a-z-]+)(?: (.*?))?::(.*)$/is.exec(line) ?? [];
    if (command === undefined) return line.includes('##[') ? [{ command: line }] : [];
    const properties = fields.split(',').map((field) => field.split(/=(.*)/s, 2).map(decoded));
    return [{ command, ...Object.fromEntries(properties), message: decoded(message) }];
  });
}
