import { stringify } from 'csv-stringify/sync';
import { escapeControls } from './printable.ts';

export type Cell = string | number | boolean | null | undefined;

/** Where the comma is a decimal mark, a spreadsheet starts a new cell at a semicolon, quoted or not. */
const BEFORE_FORMULA = /(?<=^|;)(?=[\s"]{0,255}[=+\-@＝＋－＠])/g;
const CAST = { boolean: String, string: (text: string) => escapeControls(text).replace(BEFORE_FORMULA, "'") };

/** One line, whose text a spreadsheet shows and does not compute. */
export function csvRow(cells: readonly Cell[]): string {
  return stringify([cells], { cast: CAST });
}
