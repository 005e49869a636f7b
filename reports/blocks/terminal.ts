import { stripVTControlCharacters } from 'node:util';
import picocolors from 'picocolors';
import textTable from 'text-table';
import { formatCount } from '../../platform/numbers.ts';
import { printable } from '../text/printable.ts';
import { type Blocks, flattened, type Note, type Row, type Table } from './blocks.ts';

export interface Style {
  readonly color?: boolean;
  /** How many of a list, of an abridged table or of a row's children are shown. */
  readonly maxRows?: number;
  /** At which notes are wrapped. */
  readonly width?: number;
}

interface Layout {
  readonly isRight?: (column: number) => boolean;
  readonly gap?: string;
  readonly maxWidth?: number;
}

/** One odd name does not push every figure off the screen. */
const MAX_FIGURES_WIDTH = 72;

function paintsOf(color: boolean) {
  const { green, red, yellow, cyan, dim, bold } = picocolors.createColors(color);
  return { good: green, bad: red, warn: yellow, info: cyan, quiet: dim, strong: bold, plain: String };
}

const [COLORED, UNCOLORED] = [true, false].map(paintsOf) as [Paints, Paints];
export type Paints = ReturnType<typeof paintsOf>;

/** A function for each tone. */
export const paints = ({ color }: Style) => (color ? COLORED : UNCOLORED);

export const indented = (lines: readonly string[]) => lines.map((line) => `  ${line}`);
export const andMore = (count: number) => `… and ${formatCount(count)} more (--verbose shows all)`;

/** The first column names the rows. */
export const isFigure = (column: number) => column > 0;

/** A line for each row. The cells are already printable, and may be coloured. */
export function aligned(rows: string[][], { isRight, gap = '  ', maxWidth = Infinity }: Layout = {}) {
  const align = rows[0]?.map((_, column) => (isRight?.(column) ? 'r' : 'l'));
  const stringLength = (cell: string) => Math.min(stripVTControlCharacters(cell).length, maxWidth);
  return rows.length === 0 ? [] : textTable(rows, { align, hsep: gap, stringLength }).split('\n');
}

export function terminalLines(blocks: Blocks, style: Style = {}): string[] {
  const { maxRows = Infinity } = style;
  const { quiet } = paints(style);
  return flattened(blocks).flatMap((block) => {
    switch (block.kind) {
      case 'table':
        return tableLines(block, style);
      case 'note':
        return noteLines(block, style);
      case 'command':
        return printable(labelled(block));
      case 'listing':
        return block.lines.map((text) => quiet(printable(labelled({ text, label: block.label }))));
      default: {
        const lines = terminalLines(block.notes.slice(0, maxRows), style);
        return block.notes.length > maxRows ? [...lines, quiet(andMore(block.notes.length - maxRows))] : lines;
      }
    }
  });
}

const labelled = ({ text, label }: Pick<Note, 'text' | 'label'>) => (label ? `${label}: ${text}` : text);

function noteLines(note: Note, style: Style): string[] {
  const { tone = 'plain', label, command } = note;
  const { [tone]: paint, info } = paints(style);
  const text = printable(labelled(note));
  const lines = style.width ? (text.match(new RegExp(`\\S.{0,${style.width - 1}}(?= |$)|\\S+`, 'g')) ?? []) : [text];
  const painted = lines.map((line, index) => {
    if (!label) return paint(line);
    return index === 0 ? line.replace(label, paint) : line;
  });
  return command ? [...painted, `  ${info(printable(command))}`] : painted;
}

function tableLines({ headings, rows, isProse, isAbridged }: Table, style: Style): string[] {
  const { maxRows = Infinity } = style;
  const abridged = (all: readonly Row[]): readonly Row[] =>
    all.length <= maxRows
      ? all
      : [...all.slice(0, maxRows - 1), { cells: [andMore(all.length - maxRows + 1)], tone: 'quiet' }];
  const nested = ({ cells: [name, ...rest], ...row }: Row): Row => ({ ...row, cells: [`  ${name}`, ...rest] });
  const shown: Row[] = [
    { cells: headings, tone: 'quiet' },
    ...(isAbridged ? abridged(rows) : rows).flatMap((row) => [row, ...abridged(row.children ?? []).map(nested)]),
  ];
  const layout = isProse ? {} : { isRight: isFigure, gap: '   ', maxWidth: MAX_FIGURES_WIDTH };
  // The headings have no cell above the remarks, which are therefore set left.
  const texts = shown.map(({ cells, remark }) =>
    [...headings.map((_, column) => cells[column] ?? ''), ...(remark ? [remark] : [])].map(printable),
  );
  return aligned(texts, layout).map((line, index) => paints(style)[shown[index]?.tone ?? 'plain'](line));
}
