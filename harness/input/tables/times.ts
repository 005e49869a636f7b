import { BadRow, quoteCell } from './cells.ts';

export type DateOrder = 'day-first' | 'month-first';

const ZERO = 48;
const MAX_DATE_CHARACTERS = 80;
/** Microseconds since 1970 are exact in a double until 2255. */
const YEARS = { first: 1970, last: 2200 };
const EXAMPLE = '2024-05-12 18:15:46.680';
export const NO_UNIT = 'is a number of no known unit; give the load a timeUnit: s, ms, us or ns';
const MONTHS = 'january february march april may june july august september october november december'.split(' ');

const DATE_AND_TIME =
  /^(?<head>(?<date>.+?)(?:T|_|(?<=\/\d{4}):|,?\s+(?:(?:at|@)\s+)?)(?<hour>\d\d?):(?<minute>\d\d))(?::(?<second>\d\d(?:[.,]\d+)?))?(?<tail>\s*(?<half>[ap]\.?m\.?)?\s*(?<zone>Z|UTC|GMT)?\s*(?:(?<sign>[+-])(?<zoneHours>[01]?\d)(?::?(?<zoneMinutes>[0-5]\d))?(?: [a-z]{3,4})?)?)$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/i;
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?|[a-z]+)[-/.](\d\d?)$/i;
const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)$/;
const DAY_AND_NAME = /^(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]([a-z]+)\.?,?[-/ ](\d{4}|\d\d)$/i;
const NAME_AND_DAY = /^([a-z]+)\.?[-/ ](\d\d?)(?:st|nd|rd|th)?,?[-/ ](\d{4})$/i;

/** Microseconds in each. */
export const TIME_UNITS = { s: 1_000_000, ms: 1000, us: 1, ns: 0.001 } as const;

export type TimeUnit = keyof typeof TIME_UNITS;

/** The unit in which a number is a Unix time of this century. No number is one in two units. */
export function unitOfUnixTime(time: number): TimeUnit | undefined {
  const isRecent = (unit: TimeUnit) => time * TIME_UNITS[unit] > 1e15 && time * TIME_UNITS[unit] < 4e15;
  return (Object.keys(TIME_UNITS) as TimeUnit[]).find(isRecent);
}

export const UNIT_NAMES = { s: 'seconds', ms: 'milliseconds', us: 'microseconds', ns: 'nanoseconds' };

/** Reads the dates of one file, as microseconds since 1970. A time with no zone is in UTC. */
export class DateParser {
  // Rows in a trace mostly differ from the one before in their seconds alone.
  private head = '';
  private tail = '';
  private minuteMicroseconds = Number.NaN;
  private hasSeenNoZone = false;
  private hasSeenOffset = false;

  /** `findOrder` is asked only for a date with its year last. */
  constructor(private readonly findOrder: () => DateOrder | undefined) {}

  parse(cell: string): number {
    const { head, tail } = this;
    if (cell.slice(0, head.length) === head && cell.endsWith(tail)) {
      const time = this.minuteMicroseconds + readSeconds(cell, head.length, cell.length - tail.length);
      if (!Number.isNaN(time)) return time;
    }
    return this.parseInFull(cell);
  }

  private parseInFull(cell: string): number {
    const parts = splitDateAndTime(cell);
    if (!parts) throw new BadRow(describeNonDate(cell));
    const { date = '', second = '00', half, zone, sign, zoneHours = 0, zoneMinutes = 0 } = parts;
    const [year, month, day] = this.readDate(date.replace(WEEKDAY, ''), cell);
    const writtenHour = Number(parts.hour);
    const hour = half ? (writtenHour % 12) + (/^p/i.test(half) ? 12 : 0) : writtenHour;
    const minute = Number(parts.minute);
    const secondMicroseconds = readSeconds(second, 0, second.length);
    const midnight = new Date(Date.UTC(year, month - 1, day));
    const isRealDay = midnight.getUTCMonth() === month - 1 && midnight.getUTCDate() === day;
    if (!isRealDay || writtenHour > (half ? 12 : 23) || minute > 59 || Number.isNaN(secondMicroseconds)) {
      throw new BadRow(`${quoteCell(cell)} is not a date and time that exists`);
    }
    if (year < YEARS.first || year > YEARS.last) {
      throw new BadRow(`${quoteCell(cell)} is outside the years ${YEARS.first} to ${YEARS.last}`);
    }
    const offsetMinutes = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
    this.checkZone(cell, zone === undefined && sign === undefined, offsetMinutes !== 0);
    this.head = `${parts.head}:`;
    this.tail = parts.tail ?? '';
    this.minuteMicroseconds = (midnight.getTime() + (hour * 60 + minute - offsetMinutes) * 60_000) * 1000;
    return this.minuteMicroseconds + secondMicroseconds;
  }

  private checkZone(cell: string, hasNoZone: boolean, hasOffset: boolean): void {
    if ((hasNoZone && this.hasSeenOffset) || (hasOffset && this.hasSeenNoZone)) {
      throw new BadRow(`${quoteCell(cell)}: some rows name a time zone and some do not; give every row one`);
    }
    this.hasSeenNoZone ||= hasNoZone;
    this.hasSeenOffset ||= hasOffset;
  }

  private readDate(date: string, cell: string): [year: number, month: number, day: number] {
    let match = YEAR_FIRST.exec(date);
    if (match) return [Number(match[1]), monthOf(match[2]), Number(match[3])];
    match = DAY_AND_NAME.exec(date);
    if (match) return [yearOf(match[3]), monthOf(match[2]), Number(match[1])];
    match = NAME_AND_DAY.exec(date);
    if (match) return [yearOf(match[3]), monthOf(match[1]), Number(match[2])];
    match = YEAR_LAST.exec(date);
    if (!match) throw new BadRow(describeNonDate(cell));
    if (match[4]?.length === 2) {
      throw new BadRow(`${quoteCell(cell)} does not show which part is the year; write dates as in ${EXAMPLE}`);
    }
    const [first, second] = [Number(match[1]), Number(match[3])];
    const order = this.findOrder() ?? (match[2] === '.' || first === second ? 'day-first' : undefined);
    if (order === undefined) {
      throw new BadRow(
        `${quoteCell(cell)} may have the day or the month first, and no other row settles which; write dates as in ${EXAMPLE}`,
      );
    }
    const [day, month] = order === 'day-first' ? [first, second] : [second, first];
    if (month > 12 && day <= 12) throw new BadRow(`${quoteCell(cell)} is not ${order}, as other rows are`);
    return [yearOf(match[4]), month, day];
  }
}

/** The only order in which a cell can be a date, if there is just one. */
export function dateOrderOf(cell: string): DateOrder | undefined {
  const match = YEAR_LAST.exec(splitDateAndTime(cell)?.date?.replace(WEEKDAY, '') ?? '');
  if (!match) return undefined;
  if (Number(match[1]) > 12) return 'day-first';
  return Number(match[3]) > 12 ? 'month-first' : undefined;
}

function splitDateAndTime(cell: string): Record<string, string | undefined> | undefined {
  return cell.length > MAX_DATE_CHARACTERS ? undefined : DATE_AND_TIME.exec(cell)?.groups;
}

function describeNonDate(cell: string): string {
  if (cell === '') return 'is empty';
  if (/^\d\d?:\d\d[\d:.,]*$/.test(cell)) {
    return `${quoteCell(cell)} has no date, as when a spreadsheet has shortened it; write it as in ${EXAMPLE}`;
  }
  if (/^[\d.,]+$/.test(cell)) return `${quoteCell(cell)} ${NO_UNIT}`;
  return `${quoteCell(cell)} is not a date and time such as ${EXAMPLE}`;
}

function monthOf(text = ''): number {
  if (/^\d/.test(text)) return Number(text);
  return text.length < 3 ? 0 : 1 + MONTHS.findIndex((name) => name.startsWith(text.toLowerCase()));
}

function yearOf(text = ''): number {
  return Number(text) + (text.length === 2 ? 2000 : 0);
}

/** Microseconds in `ss` or `ss.fraction`; NaN for anything else. Digits past the sixth are dropped. */
function readSeconds(text: string, start: number, end: number): number {
  if (end - start < 2 || end - start === 3) return Number.NaN;
  let microseconds = 0;
  let place = 10_000_000;
  for (let at = start; at < end; at++) {
    const digit = text.charCodeAt(at) - ZERO;
    if (at === start + 2) {
      if (text[at] !== '.' && text[at] !== ',') return Number.NaN;
    } else if (digit < 0 || digit > 9) {
      return Number.NaN;
    } else {
      microseconds += digit * place;
      place = (place / 10) | 0;
    }
  }
  // Second 60 is a leap second, or 59.9996 rounded up.
  return microseconds < 61_000_000 ? microseconds : Number.NaN;
}
