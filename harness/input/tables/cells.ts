import type { Problem } from '../../../platform/problems.ts';

const MAX_QUOTED_CHARACTERS = 60;

/** One row is wrong, and the rows after it can still be read. */
export class BadRow extends Error {
  constructor(
    message: string,
    public column?: string,
  ) {
    super(message);
  }
}

/** A `BadRow` as the problem of a line. Any other error is thrown again. */
export function problemAt(file: string, line: number, error: unknown): Problem {
  if (error instanceof BadRow) return { file, line, field: error.column, message: error.message };
  throw error;
}

/** Names the column in any `BadRow` that `read` throws. */
export function inColumn<Value>(column: string | undefined, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    if (error instanceof BadRow) error.column = column;
    throw error;
  }
}

/** A user's cell, short and with no control characters, for a message. */
export function quoteCell(cell: string): string {
  const shown = cell.length > MAX_QUOTED_CHARACTERS ? `${cell.slice(0, MAX_QUOTED_CHARACTERS)}…` : cell;
  return JSON.stringify(shown).replace(/\p{Cc}/gu, '?');
}

/** How logs and dashboards spell a value that they lack. */
export const isBlank = (cell: string) => /^(|-|null|none|nan|n\/a|\\N|<nil>|undefined|no data)$/i.test(cell);

export type DecimalMark = '.' | ',';

const ZERO = 48;
const MAX_EXACT_DIGITS = 15;
/** Such as 1,234 or 1.234: a thousand in one country and little more than one in another. */
const AMBIGUOUS = /^\+?[1-9]\d{0,2}[.,]\d{3}$/;
const SPELLINGS: Readonly<Record<DecimalMark, RegExp>> = {
  '.': /^\+?(\d+|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:['’\s]\d{3})+)|(?=\.\d))(?:\.(\d*))?(e[+-]?\d+)?$/i,
  ',': /^\+?(\d+|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:['’\s]\d{3})+)|(?=,\d))(?:,(\d*))?(e[+-]?\d+)?$/i,
};

/** Reads a number that is not negative. `findMark` is asked only for a cell that could be read in two ways. */
export function parseNumber(cell: string, findMark: (cell: string) => DecimalMark | undefined): number {
  let value = 0;
  let digits = 0;
  for (; digits < cell.length; digits++) {
    const digit = cell.charCodeAt(digits) - ZERO;
    if (digit < 0 || digit > 9) break;
    value = value * 10 + digit;
  }
  if (digits === cell.length && digits > 0 && digits <= MAX_EXACT_DIGITS) return value;
  if (cell === '') throw new BadRow('is empty');

  const mark = AMBIGUOUS.test(cell) ? findMark(cell) : (decimalMarkOf(cell) ?? '.');
  if (mark === undefined) {
    throw new BadRow(
      `${quoteCell(cell)} may have a decimal mark or a thousands separator, and no other row settles which; ` +
        'save the file with commas between cells, decimal points and no thousands separators',
    );
  }
  const match = SPELLINGS[mark].exec(cell);
  if (!match) throw new BadRow(`${quoteCell(cell)} is ${/^[-−]\d/.test(cell) ? 'negative' : 'not a number'}`);
  const [, whole = '', fraction = '', exponent = ''] = match;
  return Number(`0${whole.replace(/\D/g, '')}.${fraction}${exponent}`);
}

/** The only decimal mark with which a cell is a number, if there is just one. */
export function decimalMarkOf(cell: string): DecimalMark | undefined {
  const withPoint = SPELLINGS['.'].test(cell);
  if (withPoint === SPELLINGS[','].test(cell)) return undefined;
  return withPoint ? '.' : ',';
}

/** A count is whole, so 1,234 tokens shows that the comma groups thousands. 1,000 shows nothing. */
export function decimalMarkOfCount(cell: string, impliesDecimalPoint: boolean): DecimalMark | undefined {
  if (!AMBIGUOUS.test(cell) || cell.endsWith('000')) return decimalMarkOf(cell);
  return cell.includes(',') || impliesDecimalPoint ? '.' : ',';
}

/** The first verdict that any of a file's rows or cells gives on how it is spelt. */
export function firstFound<Item, Verdict>(items: Iterable<Item>, judge: (item: Item) => Verdict | undefined) {
  for (const item of items) {
    const verdict = judge(item);
    if (verdict !== undefined) return verdict;
  }
  return undefined;
}
