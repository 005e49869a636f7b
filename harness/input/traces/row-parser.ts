import { chainedId, type Prefix } from '../../../mocks/server/prefix.ts';
import {
  BadRow,
  decimalMarkOf,
  decimalMarkOfCount,
  firstFound,
  isBlank,
  parseNumber,
  quoteCell,
} from '../tables/cells.ts';
import { DateParser, dateOrderOf, TIME_UNITS, type TimeUnit, UNIT_NAMES, unitOfUnixTime } from '../tables/times.ts';
import {
  type Cells,
  HASH_COLUMN,
  PARENT_COLUMN,
  REFUSED,
  type Records,
  type TraceOptions,
  type Unserved,
} from './formats.ts';
import { openRecords } from './open-records.ts';

const MAX_TOKENS = 1_000_000_000;
const USUAL_BLOCK_TOKENS = 512;

/** The rows of a trace as numbers, in the file's order. `advance` puts the next row in the fields. */
export class RowParser {
  /** A whole number, so that an offset does not depend on the order of the rows. */
  timeMicroseconds = 0;
  promptTokens = 0;
  outputTokens = 0;
  prefix: Prefix | undefined = undefined;
  /** Whether the row has no counts, as when its request failed. Both are then 0. */
  isUncounted = false;
  /** Why it was no load. Both counts are then 0. */
  unserved: Unserved | undefined = undefined;
  hasFractions = false;
  readonly records: Records;
  /** Settled by the first time that is read. Undefined for dates. */
  timeUnit: TimeUnit | undefined;
  private isUnitSettled: boolean;
  private readonly prefixes: RowPrefixes | undefined;
  private readonly dates: DateParser;
  private readonly findDecimalMark;

  constructor(path: string, options: TraceOptions) {
    this.records = openRecords(path, options);
    const { impliesDecimalPoint, format, hasHashes } = this.records;
    this.prefixes = hasHashes || format.session ? new RowPrefixes(this.records) : undefined;
    this.timeUnit = options.timeUnit ?? format.timeUnit;
    this.isUnitSettled = options.timeUnit !== undefined;
    this.dates = new DateParser(firstEvidence(path, options, ([time]) => dateOrderOf(time)));
    const findShownMark = firstEvidence(
      path,
      options,
      ([time, prompt, output]) =>
        (this.timeUnit === undefined ? undefined : decimalMarkOf(time)) ??
        decimalMarkOfCount(prompt, impliesDecimalPoint) ??
        decimalMarkOfCount(output, impliesDecimalPoint),
    );
    this.findDecimalMark = (cell: string) =>
      findShownMark() ?? (impliesDecimalPoint && cell.includes('.') ? '.' : undefined);
  }

  /** False at the end. Throws `BadRow`, and can go on afterwards. */
  advance(): boolean {
    const cells = this.records.next();
    if (cells === undefined) return false;
    let column = 0;
    try {
      this.timeMicroseconds = this.parseTime(cells[0]);
      column++;
      this.isUncounted = !(cells[2].charCodeAt(0) > 47 && cells[2].charCodeAt(0) < 58) && isBlank(cells[2]);
      const unserved = this.records.unserved();
      // Without counts it is a failure like any other, and many of those leave the load too light.
      this.unserved = unserved === REFUSED && this.isUncounted ? undefined : unserved;
      const isSkipped = this.isUncounted || unserved !== undefined;
      this.promptTokens = isSkipped || (cells[2] === '0' && isBlank(cells[1])) ? 0 : this.parseTokens(cells[1]);
      column++;
      this.outputTokens = isSkipped ? 0 : this.parseTokens(cells[2]);
    } catch (error) {
      if (error instanceof BadRow) error.column = this.records.format.columns[column];
      throw error;
    }
    this.prefix = this.prefixes?.of(this.promptTokens, this.outputTokens);
    return true;
  }

  private parseTime(cell: string): number {
    if (!this.isUnitSettled && cell !== '') {
      this.timeUnit = unitOfUnixTime(Number(cell)) ?? this.timeUnit;
      this.isUnitSettled = true;
    }
    const { timeUnit } = this;
    if (timeUnit === undefined) return this.dates.parse(cell);
    const written = parseNumber(cell, this.findDecimalMark);
    this.hasFractions ||= !Number.isInteger(written);
    const time = Math.round(written * TIME_UNITS[timeUnit]);
    if (Number.isSafeInteger(time)) return time;
    throw new BadRow(`${quoteCell(cell)} is too large for a time in ${UNIT_NAMES[timeUnit]}`);
  }

  private parseTokens(cell: string): number {
    const tokens = parseNumber(cell, this.findDecimalMark);
    if (tokens > MAX_TOKENS) throw new BadRow(`${quoteCell(cell)} is over a billion tokens`);
    if (!Number.isInteger(tokens)) throw new BadRow(`${quoteCell(cell)} is not a whole number of tokens`);
    return tokens;
  }
}

/** What each row has in common with the others, from its `hash_ids` or else its conversation. */
class RowPrefixes {
  /** Where a row names only the turn before it: the first turn of each. */
  private readonly roots = new Map<string, string>();

  constructor(private readonly records: Records) {}

  /** Of the last record. Throws `BadRow`. */
  of(promptTokens: number, outputTokens: number): Prefix | undefined {
    const hashes = this.records.hasHashes ? this.records.extra(HASH_COLUMN) : undefined;
    if (hashes)
      return this.ofBlocks(typeof hashes === 'string' ? (hashes.match(/[\w-]+/g) ?? []) : hashes, promptTokens);
    const session = this.sessionOf();
    return session ? [{ id: chainedId(0, session), endTokens: promptTokens + outputTokens }] : undefined;
  }

  private sessionOf(): string | undefined {
    const { records, roots } = this;
    const { session: column, marks } = records.format;
    const session = String((column && records.extra(column)) ?? '');
    if (isBlank(session)) return undefined;
    if (!marks?.includes(PARENT_COLUMN)) return session;
    roots.set(session, roots.get(String(records.extra(PARENT_COLUMN))) ?? session);
    return roots.get(session);
  }

  private ofBlocks(hashes: unknown, promptTokens: number): Prefix {
    if (!Array.isArray(hashes) || hashes.some((hash) => typeof hash === 'object'))
      throw new BadRow('is not a list of ids', HASH_COLUMN);
    let blockTokens = this.records.format.blockTokens ?? USUAL_BLOCK_TOKENS;
    // More ids than the prompt has such blocks show that its blocks are smaller.
    while (blockTokens > 1 && (hashes.length - 1) * blockTokens > promptTokens) blockTokens /= 2;
    let id = blockTokens;
    return hashes.map((hash, at) => {
      id = chainedId(id, hash);
      return { id, endTokens: Math.min(promptTokens, (at + 1) * blockTokens) };
    });
  }
}

/** Looks for a row that shows how the file is spelt. The file is searched once, and only if asked. */
function firstEvidence<Verdict>(path: string, options: TraceOptions, judge: (cells: Cells) => Verdict | undefined) {
  let found: { verdict: Verdict | undefined } | undefined;
  return () => {
    found ??= { verdict: firstFound(goodRowsOf(openRecords(path, options)), judge) };
    return found.verdict;
  };
}

function* goodRowsOf(records: Records): Generator<Cells> {
  try {
    for (;;) {
      try {
        const cells = records.next();
        if (!cells) return;
        yield cells;
      } catch (error) {
        // The pass that asked reports bad rows when it reaches them.
        if (!(error instanceof BadRow)) throw error;
      }
    }
  } finally {
    records.close();
  }
}
