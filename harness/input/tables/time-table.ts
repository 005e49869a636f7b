import { InputError, refusal } from '../../../platform/problems.ts';
import { BadRow, decimalMarkOf, firstFound, inColumn, isBlank, parseNumber, problemAt, quoteCell } from './cells.ts';
import { checkWidth, findHeader, type Header, linesOfText, rowsUnder, splitsOf } from './table.ts';
import { DateParser, dateOrderOf, TIME_UNITS, type TimeUnit, unitOfUnixTime } from './times.ts';

const MAX_CELLS = 5_000_000;
const TIME_HEADER = /^(?:@?time(?:stamp)?|ts|date[ _/]?(?:time)?|offset)(?:[_ ]\(?(?:(s|ms|us|ns)|utc)\)?)?$/i;
const NUMBER_AND_UNIT = /^(.*?[\d.])\s*([^\d.,\s][^\d]*)?$/;
/** What Grafana's "formatted data" puts after a number. */
const UNIT =
  /^(?<scale>K|k|Mil|M)? ?(?:(?<percent>%)|(?<perMinute>(?:req|ops|c)\/m(?:in)?|[rocq]pm)|(?<perSecond>(?:req|ops|c)\/s|[rocq]ps))?$/;

const timeColumnOf = ({ names }: Header) => (names.length > 1 ? names.findIndex((name) => TIME_HEADER.test(name)) : -1);

/** The header of such a table, if the line is one. */
export const timeTableHeader = (line: string) => [...splitsOf(line)].find((header) => timeColumnOf(header) >= 0);

/**
 * A dashboard's export: a column of times, and one for each series. Its rows come in time order, with the `seconds` that
 * each value is counted over where its cell says so. Only the columns that `choose` gives are parsed, since the units
 * of the others may be any. Throws `InputError`.
 */
export function readTimeTable(text: string, file: string, choose = (names: readonly string[]) => names) {
  const lines = linesOfText(text, file);
  const header = findHeader(lines, (each) => ({ isHeader: timeColumnOf(each) >= 0 }));
  if (!header?.isHeader) throw refusal(file, 'has no header of the form Time,NAME, as Grafana exports one');
  const timeAt = timeColumnOf(header);
  const [timeName = '', names] = [header.names[timeAt], header.names.toSpliced(timeAt, 1)];
  const chosen = new Set(choose(names));
  if (text.split(/\r\n?|\n/).length * names.length > MAX_CELLS) throw refusal(file, `has over ${MAX_CELLS} cells`);

  const written = Array.from(rowsUnder(header, lines), ({ line, cells }) => ({
    line,
    cells,
    time: cells[timeAt] ?? '',
  }));
  const order = firstFound(written, ({ time }) => dateOrderOf(time));
  const shownMark = firstFound(written, ({ cells }) =>
    firstFound(cells.toSpliced(timeAt, 1), (cell) => decimalMarkOf(NUMBER_AND_UNIT.exec(cell)?.[1] ?? '')),
  );
  const mark = () => shownMark ?? (header.delimiter === ',' ? '.' : undefined);
  const dates = new DateParser(() => order);
  const namedUnit = TIME_HEADER.exec(timeName)?.[1]?.toLowerCase() as TimeUnit | undefined;
  const unit = namedUnit ?? unitOfUnixTime(Number(written[0]?.time));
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

  const rows = written.map(({ line, cells, time }) => {
    try {
      inColumn(timeName, () => checkWidth(cells, header));
      const atMs = inColumn(timeName, () => timeOf(time));
      const values = cells.toSpliced(timeAt, 1);
      const readings = names.map((name, at) =>
        chosen.has(name) ? inColumn(name, () => readingOf(values[at] as string)) : undefined,
      );
      return { line, atMs, values: readings.map((one) => one?.value), seconds: readings.map((one) => one?.seconds) };
    } catch (error) {
      throw new InputError([problemAt(file, line, error)]);
    }
  });
  return { names, rows: rows.sort((a, b) => a.atMs - b.atMs) };
}
