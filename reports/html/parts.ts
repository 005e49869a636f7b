import { formatCount } from '../../platform/numbers.ts';
import { type Content, embeddedJson, html, type Markup } from './markup.ts';
import type { Timeline } from './timeline.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

export const badge = (tone: Tone, word: string) => html`<span class="badge ${tone}">${word}</span>`;

export const command = (text: string) =>
  html`<div class="copyable"><pre class="command">${text}</pre><button type="button" class="copy" aria-label="Copy the command">Copy</button></div>`;

export const folded = (title: Content, content: Content) =>
  html`<details class="fold"><summary>${title}</summary>${content}</details>`;

export const card = (content: Content) => html`<div class="card">${content}</div>`;

export const section = (title: string, content: Content) => html`<section><h2>${title}</h2>${content}</section>`;

/** The first few, with the rest folded away. */
export function abridged<Item>(items: readonly Item[], most: number, show: (items: readonly Item[]) => Content) {
  if (items.length === 0) return undefined;
  const rest = items.slice(most);
  return [show(items.slice(0, most)), rest.length > 0 && folded(`${formatCount(rest.length)} more`, show(rest))];
}

export const row = ([first, ...rest]: readonly Content[], className = '') =>
  html`<tr class="${className}"><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>`;

/** Figures are set right. With `prose`, every cell is set left and may wrap. */
export function table(headings: readonly Content[], rows: Content, kind: 'figures' | 'prose' = 'figures'): Markup {
  return html`<div class="scrolls" tabindex="0"><table class="${kind}">
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
  </table></div>`;
}

/** A row that opens. A browser lays out nothing of a closed one, so a page can hold thousands. */
export function entry(id: string, isOpen: boolean, summary: Content, body: Content): Markup {
  return html`<details class="entry" id="${id}"${isOpen && html` open`}>
    <summary>${summary}</summary>
    <div class="body">${body}</div>
  </details>`;
}

/** The script draws it when it comes into view. */
export function charts(timeline: Timeline): Markup {
  return html`<div class="timeline" data-run="${timeline.run}">
    ${embeddedJson(timeline)}<noscript><p class="quiet">The charts need JavaScript.</p></noscript>
  </div>`;
}
