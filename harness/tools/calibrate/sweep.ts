import { InputError, type Problem } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import type { BenchmarkRow } from '../../../reports/calibrate/result.ts';
import { BadRow, quoteCell } from '../../input/traces/bad-row.ts';
import { checkWidth } from '../../input/traces/csv-rows.ts';
import { type DecimalMark, decimalMarkOf, parseNumber } from '../../input/traces/number-parser.ts';
import { type BenchmarkColumn, type BenchmarkField, MS_PER_UNIT, QUANTITIES } from './columns.ts';
import { readSheet, type Sheet } from './sheet.ts';
import { type GivenUnits, settleUnits } from './time-units.ts';

const MAX_COUNTS = { concurrency: 4096, promptTokens: 2_000_000, outputTokens: 2_000_000 } as const;
const MAX_NAMED_CONFIGURATIONS = 20;
const SUMMARY_LABEL = /^((grand |sub)?totals?|sum|average|avg|mean|median):?$/i;

export interface Benchmark {
  readonly file: string;
  /** The header under which each quantity was found. */
  readonly headers: Readonly<Record<BenchmarkField, string>>;
  readonly rows: readonly BenchmarkRow[];
  readonly notes: readonly string[];
}

export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new InputError(problems);
}

const forEachQuantity = <Value>(valueFor: (quantity: BenchmarkField) => Value) =>
  Object.fromEntries(QUANTITIES.map((quantity) => [quantity, valueFor(quantity)])) as Record<BenchmarkField, Value>;

/** Throws `InputError` unless every row is a run of one configuration. */
export function readSweep(file: string, givenUnits: GivenUnits = {}): Benchmark {
  const sheet = readSheet(file);
  const columns = forEachQuantity((quantity) => chooseColumn(sheet, quantity));
  checkNoSummaryRow(sheet);
  const numbers = readNumbers(sheet, columns);
  checkOneConfiguration(sheet);
  const { units, notes } = settleUnits(sheet, columns, numbers, givenUnits);
  const rows = numbers.map(({ ttft, gap, ...row }) => ({
    ...row,
    ttftMs: ttft * MS_PER_UNIT[units.ttft],
    gapMs: gap * MS_PER_UNIT[units.gap],
  }));
  const medians = Object.values(columns).filter(({ isMedian }) => isMedian);
  return {
    file,
    headers: forEachQuantity((quantity) => columns[quantity].header),
    rows,
    notes: [...notes, ...medians.map(({ header }) => `${quoteCell(header)} is a median, and is fitted as a mean`)],
  };
}

function chooseColumn({ file, headerLine, columns }: Sheet, quantity: BenchmarkField): BenchmarkColumn {
  const [column, rival] = columns.candidates[quantity] as [BenchmarkColumn, ...BenchmarkColumn[]];
  const refusal = (message: string) => new InputError([{ file, line: headerLine, field: column.header, message }]);
  if (rival) throw refusal(`means the same as the column ${quoteCell(rival.header)}; remove or rename one`);
  if (column.isTotal && columns.requests === undefined) {
    throw refusal('is a total, so the sheet needs a column "completed" with the number of requests');
  }
  return column;
}

/** Its numbers would pass for a run's. A column that says "mean" on every row labels no summary. */
function checkNoSummaryRow({ file, rows }: Sheet): void {
  const isLabel = (cell = '') => SUMMARY_LABEL.test(cell);
  for (const { line, cells } of rows) {
    const label = cells.find((cell, position) => isLabel(cell) && !isLabel(rows[0]?.cells[position]));
    if (label) throw new InputError([{ file, line, message: `is a row of ${quoteCell(label)}, not a run; remove it` }]);
  }
}

function decimalMarkOfSheet({ rows, delimiter }: Sheet, columns: readonly BenchmarkColumn[]): DecimalMark | undefined {
  const marks = new Set(
    rows.flatMap(({ cells }) => columns.flatMap((at) => decimalMarkOf(cells[at.position] ?? '') ?? [])),
  );
  if (marks.size === 0) return delimiter === ',' ? '.' : undefined;
  return marks.size === 1 ? [...marks][0] : undefined;
}

function readNumbers(sheet: Sheet, columns: Readonly<Record<BenchmarkField, BenchmarkColumn>>) {
  const { file, headers, delimiter } = sheet;
  const mark = decimalMarkOfSheet(sheet, Object.values(columns));
  const problems: Problem[] = [];
  const rows = sheet.rows.flatMap(({ line, cells }) => {
    const positiveAt = (position: number) => {
      const value = parseNumber(cells[position] ?? '', () => mark);
      if (!(value > 0 && value < Infinity))
        throw new BadRow(`must be above 0, not ${quoteCell(cells[position] ?? '')}`);
      return value;
    };
    const read = (quantity: BenchmarkField) => {
      const { position, isTotal, header } = columns[quantity];
      try {
        const value = positiveAt(position) / (isTotal ? positiveAt(sheet.columns.requests as number) : 1);
        return quantity === 'ttft' || quantity === 'gap' ? value : toCount(value, quantity);
      } catch (error) {
        if (!(error instanceof BadRow)) throw error;
        problems.push({ file, line, field: header, message: error.message });
        return Number.NaN;
      }
    };
    try {
      checkWidth(cells, headers.length, 1 + headers.findLastIndex(Boolean), delimiter);
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      problems.push({ file, line, message: error.message });
      return [];
    }
    return { line, ...forEachQuantity(read) };
  });
  throwIfAny(problems);
  if (rows.length === 0)
    throw new InputError([{ file, line: sheet.headerLine, message: 'has no rows under its header' }]);
  return rows;
}

/** Benchmarks report mean counts, such as 1023.6 tokens. */
function toCount(value: number, quantity: keyof typeof MAX_COUNTS): number {
  const count = Math.round(value);
  // One token has no gap after it.
  const least = quantity === 'outputTokens' ? 2 : 1;
  if (count >= least && count <= MAX_COUNTS[quantity]) return count;
  throw new BadRow(`must be from ${least} to ${MAX_COUNTS[quantity]}, not ${value}`);
}

function checkOneConfiguration({ file, headers, columns, rows }: Sheet): void {
  // A blank cell is taken to repeat the one above, as under merged cells.
  const valuesAt = (position: number) =>
    new Set(rows.flatMap(({ cells }) => cells[position]?.normalize().toLowerCase() || []));
  const differing = columns.configuration.filter((position) => valuesAt(position).size > 1);
  if (differing.length === 0) return;
  const firstLines = new Map<string, number>();
  for (const { line, cells } of rows.filter((row) => differing.some((position) => row.cells[position]))) {
    const name = differing.map((position) => `${headers[position]} ${quoteCell(cells[position] ?? '')}`).join(', ');
    if (!firstLines.has(name)) firstLines.set(name, line);
  }
  const names = listOf(
    differing.map((position) => headers[position] as string),
    'and',
  );
  const message = `mixes ${firstLines.size} configurations, which differ in ${names}; a profile is of one, so keep only its rows`;
  const starts = [...firstLines].map(([name, line]) => ({ file, line, message: `the first row with ${name}` }));
  throw new InputError([{ file, message }, ...starts.slice(0, MAX_NAMED_CONFIGURATIONS)]);
}
