import { printableLines } from '../text/printable.ts';

/** Text that is already HTML. Only `html` makes it from a user's words. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === null || content === undefined) return '';
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return printableLines(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template whose values stay text, between tags and in quoted attributes. Its own indentation is dropped. */
export function html(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n +/g, '\n') + sourceOf(values[index])).join(''));
}

/** Data for the page's script. With no `<` left in it, nothing can end the element or open a comment. */
export function embeddedJson(data: unknown): Markup {
  return new Markup(`<script type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>`);
}
