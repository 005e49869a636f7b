import { printable } from './printable.ts';

export interface TableRow {
  /** The first is set left, and the others right. */
  readonly cells: readonly string[];
  readonly remark?: string;
  readonly paint?: (line: string) => string;
}

/** One odd name does not push every figure off the screen. */
const WIDEST_COLUMN = 72;

export function columns(rows: readonly TableRow[]): string[] {
  const texts = rows.map(({ cells }) => cells.map(printable));
  const widths: number[] = [];
  for (const cells of texts) {
    for (const [index, { length }] of cells.entries()) {
      widths[index] = Math.max(widths[index] ?? 0, Math.min(length, WIDEST_COLUMN));
    }
  }
  return rows.map(({ remark = '', paint = String }, row) => {
    const padded = widths.map((width, index) => {
      const text = texts[row]?.[index] ?? '';
      return index === 0 ? text.padEnd(width) : text.padStart(width);
    });
    return paint([...padded, printable(remark)].join('   ').trimEnd());
  });
}
