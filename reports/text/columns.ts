import { stripVTControlCharacters } from 'node:util';
import textTable from 'text-table';
import { printable } from './printable.ts';

export interface TableRow {
  /** The first is set left, and the others right. */
  readonly cells: readonly string[];
  readonly remark?: string;
  readonly paint?: (line: string) => string;
}

interface TableLayout {
  /** By column. Left, where it says nothing. */
  readonly align?: ('l' | 'r')[];
  readonly gap?: string;
  readonly maxWidth?: number;
}

/** One odd name does not push every figure off the screen. */
const MAX_FIGURES_WIDTH = 72;

/** A line for each row. The cells are already printable, and may be coloured. */
export function table(rows: string[][], { align, gap = '  ', maxWidth = Infinity }: TableLayout = {}): string[] {
  const stringLength = (cell: string) => Math.min(stripVTControlCharacters(cell).length, maxWidth);
  return rows.length === 0 ? [] : textTable(rows, { align, hsep: gap, stringLength }).split('\n');
}

/** A table of names and their figures. */
export function columns(rows: readonly TableRow[]): string[] {
  const count = rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const align = Array.from({ length: count }, (_, index) => (index === 0 ? 'l' : 'r'));
  const texts = rows.map(({ cells, remark = '' }) => [...align.map((_, at) => cells[at] ?? ''), remark].map(printable));
  const lines = table(texts, { align, gap: '   ', maxWidth: MAX_FIGURES_WIDTH });
  return lines.map((line, index) => rows[index]?.paint?.(line) ?? line);
}
