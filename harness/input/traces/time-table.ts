import { refusal } from '../../../platform/problems.ts';
import { BadRow, decimalMarkOf, isBlank, parseNumber, quoteCell } from './cells.ts';
import { checkWidth, DELIMITERS, MAX_HEADER_LINE, rowsUnder, splitRow } from './csv-rows.ts';
import { DateParser, dateOrderOf } from './date-parser.ts';
import { TIME_UNITS, type TimeUnit, unitOfUnixTime } from './formats.ts';

const MAX_CELLS = 5_000_000;
const TIME_HEADER = /^(?:@?time(?:stamp)?|ts|date[ _/]?(?:time)?|offset)(?:[_ ]\(?(?:(s|ms|us|ns)|utc)\)?)?$/i;
const NUMBER_AND_UNIT = /^(.*?[\d.])\s*([^\d.,\s][^\d]*)?$/;
/** What Grafana's "formatted data" puts after a number. */
const UNIT =
  /^(?<scale>K|k|Mil|M)? ?(?:(?<percent>%)|(?<perMinute>(?:req|ops|c)\/m(?:in)?|[rocq]pm)|(?<perSecond>(?:req|ops|c)\/s|[rocq]ps))?$/;

/** A dashboard's export: a column of times, and one for each series. */
export interface TimeTable {
  readonly names: readonly string[];
  /** In time order. */
  readonly rows: readonly {
    readonly line: number;
    readonly atMs: number;
    readonly values: readonly (number | undefined)[];
    /** The seconds that each value is counted over, where its cell says so. */
    readonly seconds: readonly (number | undefined)[];
  }[];
}

/** The header of such a table, if the line is one. */
export function timeTableHeader(line: string): { delimiter: string; cells: string[]; timeAt: number } | undefined {
  return DELIMITERS.map((delimiter) => {
    const cells = splitRow(line, delimiter);
    return { delimiter, cells, timeAt: cells.findIndex((cell) => TIME_HEADER.test(cell)) };
  }).find(({ cells, timeAt }) => cells.length > 1 && timeAt >= 0);
}

/** Only the columns that `choose` gives are parsed, since the units of the others may be any. Throws `InputError`. */
export function readTimeTable(text: string, file: string, choose = (names: readonly string[]) => names): TimeTable {
  const lines = text.split(/\r\n?|\n/);
  const top = lines.slice(0, MAX_HEADER_LINE).findIndex(timeTableHeader);
  const header = timeTableHeader(lines[top] ?? '');
  if (!header) throw refusal(file, 'has no header of the form Time,NAME, as Grafana exports one');
  const { delimiter, timeAt } = header;
  const timeFirst = (cells: string[]) => [...cells.slice(timeAt, timeAt + 1), ...cells.toSpliced(timeAt, 1)];
  const [timeName = '', ...names] = timeFirst(header.cells);
  const chosen = new Set(choose(names));
  if (lines.length * names.length > MAX_CELLS) throw refusal(file, `has over ${MAX_CELLS} cells`);

  const pieces = [
    `${lines
      .slice(top + 1)
      .join('\n')
      .replaceAll('\ufeff', '')}\n`,
  ];
  const rest = { path: file, lineNumber: top + 1, nextMany: () => pieces.pop() ?? '' };
  const written = Array.from(rowsUnder(header.cells, rest, delimiter), ({ line, cells }) => ({
    line,
    cells: timeFirst(cells),
  }));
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
  const readingOf = (cell: string) => {
    if (isBlank(cell)) return undefined;
    const [, digits = cell, suffix = ''] = NUMBER_AND_UNIT.exec(cell) ?? [];
    const parts = UNIT.exec(suffix)?.groups;
    if (!parts)
      throw new BadRow(`${quoteCell(cell)} has a unit that is not known; export it with "Formatted data" off`);
    const scale = parts.scale ? (/^k/i.test(parts.scale) ? 1e3 : 1e6) : 1;
    const seconds = parts.perMinute ? 60 : parts.perSecond ? 1 : undefined;
    return { value: (parseNumber(digits, mark) * scale) / (parts.percent ? 100 : 1), seconds };
  };

  const rows = written.map(({ line, cells }) => {
    let field = timeName;
    try {
      checkWidth(cells, names.length + 1, names.length + 1, delimiter);
      const atMs = timeOf(cells[0] as string);
      const readings = names.map((name, at) => {
        field = name;
        return chosen.has(name) ? readingOf(cells[at + 1] as string) : undefined;
      });
      return { line, atMs, values: readings.map((one) => one?.value), seconds: readings.map((one) => one?.seconds) };
    } catch (error) {
      throw error instanceof BadRow ? refusal({ file, line, field }, error.message) : error;
    }
  });
  return { names, rows: rows.sort((a, b) => a.atMs - b.atMs) };
}
