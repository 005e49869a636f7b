import Papa from 'papaparse';
import { InputError } from '../../../platform/problems.ts';
import { BadRow, quoteCell } from './bad-row.ts';
import { checkWidth, DELIMITERS, isBlankOrComment, MAX_HEADER_LINE, OPEN_QUOTE, splitRow } from './csv-rows.ts';
import { DateParser, dateOrderOf } from './date-parser.ts';
import { TIME_UNITS, type TimeUnit, unitOfUnixTime } from './formats.ts';
import { decimalMarkOf, parseNumber } from './number-parser.ts';

const MAX_CELLS = 5_000_000;
const TIME_HEADER = /^(?:@?time(?:stamp)?|ts|date[ _/]?(?:time)?|offset)(?:[_ ]\(?(?:(s|ms|us|ns)|utc)\)?)?$/i;
const NO_VALUE = /^(?:|undefined|null|nan|n\/a|no data|-)$/i;
const NUMBER_AND_UNIT = /^(.*?[\d.])\s*([^\d.,\s][^\d]*)?$/;
/** What Grafana's "formatted data" puts after a number. */
const UNIT =
  /^(?<scale>K|k|Mil|M)? ?(?:(?<percent>%)|(?<perMinute>(?:req|ops|c)\/m(?:in)?|[rocq]pm)|(?<perSecond>(?:req|ops|c)\/s|[rocq]ps))?$/;

/** A dashboard's export: a column of times, and one for each series. */
export interface TimeTable {
  readonly names: readonly string[];
  /** Columns whose name or cells gave a rate a minute or an hour. Their values are now a second. */
  readonly converted: ReadonlySet<string>;
  /** In time order. */
  readonly rows: readonly {
    readonly line: number;
    readonly atMs: number;
    readonly values: readonly (number | undefined)[];
  }[];
}

/** The header of such a table, if the line is one. */
export function timeTableHeader(line: string): { delimiter: string; cells: string[]; timeAt: number } | undefined {
  return DELIMITERS.map((delimiter) => {
    const cells = splitRow(line, delimiter);
    return { delimiter, cells, timeAt: cells.findIndex((cell) => TIME_HEADER.test(cell)) };
  }).find(({ cells, timeAt }) => cells.length > 1 && timeAt >= 0);
}

interface Reading {
  /** Only these columns are parsed, since the units of the others may be any. */
  readonly choose?: (names: readonly string[]) => readonly string[];
  /** The seconds that a column's values are counted over, where its cells do not say. */
  readonly secondsOf?: (name: string) => number;
}

/** Throws `InputError`. */
export function readTimeTable(
  text: string,
  file: string,
  { choose = (names) => names, secondsOf = () => 1 }: Reading = {},
): TimeTable {
  const lines = text.split(/\r\n?|\n/);
  const top = lines.slice(0, MAX_HEADER_LINE).findIndex(timeTableHeader);
  const header = timeTableHeader(lines[top] ?? '');
  if (!header) throw new InputError([{ file, message: 'has no header of the form Time,NAME, as Grafana exports one' }]);
  const { delimiter, timeAt } = header;
  const timeFirst = (cells: string[]) => [...cells.slice(timeAt, timeAt + 1), ...cells.toSpliced(timeAt, 1)];
  const [timeName = '', ...names] = timeFirst(header.cells);
  const chosen = new Set(choose(names));
  if (lines.length * names.length > MAX_CELLS) throw new InputError([{ file, message: `has over ${MAX_CELLS} cells` }]);

  const { data, errors } = Papa.parse<string[]>(lines.slice(top + 1).join('\n'), { delimiter, newline: '\n' });
  if (errors[0]) throw new InputError([{ file, line: top + 2 + (errors[0].row ?? 0), message: OPEN_QUOTE }]);
  const written = data
    .map((cells, index) => ({ line: top + 2 + index, cells: cells.map((cell) => cell.trim()) }))
    .filter(({ cells }) => !isBlankOrComment(cells) && cells[timeAt] !== timeName)
    .map(({ line, cells }) => ({ line, cells: timeFirst(cells) }));
  const evidence = <Verdict>(judge: (cells: string[]) => Verdict | undefined) => {
    for (const { cells } of written) if (judge(cells) !== undefined) return judge(cells);
    return undefined;
  };
  const order = evidence(([time = '']) => dateOrderOf(time));
  const shownMark = evidence((cells) =>
    cells
      .slice(1)
      .map((cell) => decimalMarkOf(NUMBER_AND_UNIT.exec(cell)?.[1] ?? ''))
      .find(Boolean),
  );
  const mark = () => shownMark ?? (delimiter === ',' ? '.' : undefined);
  const dates = new DateParser(() => order);
  const unit =
    (TIME_HEADER.exec(timeName)?.[1]?.toLowerCase() as TimeUnit | undefined) ??
    unitOfUnixTime(Number(written[0]?.cells[0]));
  const timeOf = (cell: string) => {
    if (!unit && /^[\d.,]+$/.test(cell))
      throw new BadRow(`${quoteCell(cell)} has no unit; call the column time_s or time_ms`);
    return (unit ? parseNumber(cell, mark) * TIME_UNITS[unit] : dates.parse(cell)) / 1000;
  };
  const converted = new Set<string>();
  const numberOf = (cell: string, name: string) => {
    if (NO_VALUE.test(cell)) return undefined;
    const [, digits = cell, suffix = ''] = NUMBER_AND_UNIT.exec(cell) ?? [];
    const parts = UNIT.exec(suffix)?.groups;
    if (!parts)
      throw new BadRow(`${quoteCell(cell)} has a unit that is not known; export it with "Formatted data" off`);
    const scale = parts.scale ? (/^k/i.test(parts.scale) ? 1e3 : 1e6) : 1;
    const seconds = parts.perMinute ? 60 : parts.perSecond ? 1 : secondsOf(name);
    if (seconds > 1) converted.add(name);
    return (parseNumber(digits, mark) * scale) / (parts.percent ? 100 : seconds);
  };

  const rows = written.map(({ line, cells }) => {
    let field = timeName;
    try {
      checkWidth(cells, names.length + 1, names.length + 1, delimiter);
      const atMs = timeOf(cells[0] as string);
      const values = names.map((name, at) => {
        field = name;
        return chosen.has(name) ? numberOf(cells[at + 1] as string, name) : undefined;
      });
      return { line, atMs, values };
    } catch (error) {
      throw error instanceof BadRow ? new InputError([{ file, line, field, message: error.message }]) : error;
    }
  });
  return { names, converted, rows: rows.sort((a, b) => a.atMs - b.atMs) };
}
