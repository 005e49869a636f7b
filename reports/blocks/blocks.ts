import type { Content } from '../html/markup.ts';
import type { Tone } from '../html/parts.ts';

/*
 * What a report says, apart from how it looks. The terminal, Markdown and HTML each render these blocks, and each
 * escapes their text in its own way, so a description holds users' words as they are.
 */

export interface Row {
  /** The first names the row. */
  readonly cells: readonly string[];
  readonly remark?: string;
  readonly tone?: Tone | 'strong' | 'quiet';
  /** Its parts, such as a backend's pods. Many are cut short or folded away. */
  readonly children?: readonly Row[];
  /** The column that a page sets in bold. */
  readonly boldColumn?: number;
  /** For a column that only a page has. */
  readonly drawing?: () => Content;
}

export interface Table {
  readonly kind: 'table';
  readonly headings: readonly string[];
  readonly rows: readonly Row[];
  /** Its cells are words, and set left. Figures are set right. */
  readonly isProse?: boolean;
  /** Many rows are cut short or folded away. */
  readonly isAbridged?: boolean;
  /** The heading of the column that a page shows as a badge, beside each row's name. */
  readonly badgeColumn?: string;
  /** With this, a page shows the remarks as a column of badges, and not beside the names. */
  readonly remarksHeading?: string;
  /** The headings that a page puts next to the names, since a narrow screen hides the last columns. */
  readonly telling?: readonly string[];
}

export interface Note {
  readonly kind: 'note';
  readonly text: string;
  /** Of the label, where it has one. */
  readonly tone?: Tone | 'quiet';
  /** Such as `warning`. */
  readonly label?: string;
  /** What to run about it. */
  readonly command?: string;
}

type Block =
  | Table
  | Note
  | { readonly kind: 'command'; readonly text: string; readonly label?: string }
  | { readonly kind: 'listing'; readonly lines: readonly string[]; readonly label: string }
  | { readonly kind: 'list'; readonly notes: readonly Note[] };

/** What is `false` or undefined is left out. */
export type Blocks = Block | false | undefined | readonly Blocks[];

/** One with no row is left out. */
export function table(headings: readonly string[], rows: readonly Row[], layout: Partial<Table> = {}): Table {
  return { kind: 'table', headings, rows, ...layout };
}

export const note = (text: string, tone?: Note['tone'], label?: string): Note => ({ kind: 'note', text, tone, label });
export const warning = (text: string) => note(text, 'warn', 'warning');
export const command = (text: string, label?: string): Block => ({ kind: 'command', text, label });

/** Lines to be shown as they are. */
export const listing = (label: string, lines: readonly string[]): Blocks =>
  lines.length > 0 && { kind: 'listing', label, lines };

/** Notes that may be too many to show at once. */
export const list = (notes: readonly Note[]): Block => ({ kind: 'list', notes });

export function withColumns(whole: Table, isKept: (heading: string, column: number) => boolean): Table {
  const kept = (cells: readonly string[]) => cells.filter((_, column) => isKept(whole.headings[column] ?? '', column));
  const rows = whole.rows.map((row) => ({ ...row, cells: kept(row.cells) }));
  return { ...whole, headings: kept(whole.headings), rows };
}

export function flattened(blocks: Blocks): Block[] {
  if (!blocks) return [];
  if (!('kind' in blocks)) return blocks.flatMap(flattened);
  return blocks.kind === 'table' && blocks.rows.length === 0 ? [] : [blocks];
}
